/*
 * Compiles a statement against tables that have no fixed columns, reading as little as possible to
 * learn which columns they have.
 *
 * 1. Every name that may be a table is registered as a virtual table. SQLite connects to those that
 *    it needs (vtab.c), and each is declared with the columns that the statement names in its
 *    families. Most statements need nothing more.
 * 2. If an unqualified name could belong to two tables, or be an alias, it is withheld from the
 *    tables in which no row has it.
 * 3. A * stands for the columns of the rows that the statement reads. A marker column shows which
 *    tables it covers, and a dry run of the statement records their columns. Where a dry run would
 *    be wrong or slow, those tables are pre-read in full instead.
 * 4. Before a dry run or the real one, the statement is rewritten (rewrite/rewrite.h) and compiled
 *    once more.
 *
 * Bare names are looked for only in a statement that has failed to compile. So they cost other
 * statements nothing, and cannot change what one means.
 */

#include "engine/base/task.h"
#include "engine/sql/authorizer.h"
#include "engine/sql/functions/functions.h"
#include "engine/sql/listing.h"
#include "engine/sql/rewrite/rewrite.h"
#include "engine/sql/vtab.h"
#include "engine/sql/warnings.h"

/*
 * If compilation failed with a message that begins with `start`, the rest of it; else NULL. SQLite
 * gives all such errors one code, so only the text shows which a new declaration could cure.
 */
static const char *compile_error(const struct statement *statement, const char *start)
{
    const char *message = statement->program ? "" : sqlite3_errmsg(statement->db);

    return strncmp(message, start, strlen(start)) == 0 ? message + strlen(start) : NULL;
}

/* Compiles against the relations' current fields. An SQL error only leaves `program` NULL. */
static int prepare(struct statement *statement)
{
    sqlite3_finalize(statement->program);
    statement->program = NULL;
    statement->yields_spellings = statement->shows_spellings = false;
    for_each_relation(relation, statement)
    {
        int rc = vtab_redeclare(relation);

        if (rc < 0)
            return rc;
    }
    sqlite3_prepare_v2(statement->db, statement->sql.data, (int)statement->sql.len,
                       &statement->program, NULL);
    if (!statement->has_added_functions && compile_error(statement, "no such function: ")) {
        int rc = functions_add(statement);

        return rc < 0 ? rc : prepare(statement);
    }
    return statement->error.code ? error_raise(&statement->error) : 0;
}

static int check_table_exists(struct statement *statement, const char *name)
{
    const struct schema *table = NULL;
    int rc = relation_find_table(statement->store, name, &table);

    schema_unref(table);
    return rc;
}

/* A module of ours would hide SQLite's table-valued function of the same name. */
static bool is_left_to_sqlite(struct statement *statement, const char *name)
{
    if (strncasecmp(name, "json", 4) != 0 && strncasecmp(name, "pragma_", 7) != 0)
        return false;
    return strcasecmp(name, "json_each") == 0 || strcasecmp(name, "json_tree") == 0 ||
           check_table_exists(statement, name) == -ENOENT;
}

/* It goes backwards so that, of names that differ only in case, the first stays registered. */
static int offer_tables(struct statement *statement)
{
    const struct tokens *tokens = &statement->outline.tokens;
    struct buf name = {0};
    int rc = 0;

    for (size_t at = tokens->count; at-- > 0 && rc == 0;) {
        if (!tokens->items[at].may_be_table)
            continue;
        if (token_unquote(&tokens->items[at], &name) < 0 || !buf_cstr(&name))
            rc = -ENOMEM;
        else if (listing_columns(name.data) && check_table_exists(statement, name.data) == -ENOENT)
            rc = listing_register(statement, name.data);
        else if (!is_left_to_sqlite(statement, name.data))
            rc = vtab_register(statement, name.data);
    }
    buf_release(&name);
    return rc;
}

static int show_spellings(struct statement *statement, bool shows)
{
    int rc = 0;

    statement->shows_spellings = shows;
    for_each_relation(relation, statement) rc =
        rc < 0 ? rc : vtab_register(statement, relation->name);
    return rc;
}

/* Compiles the rewritten text. Returns 1 if SQLite accepts it, and it is now the program. */
static int adopt(struct statement *statement, const struct rewritten *rewritten)
{
    sqlite3_stmt *program = NULL;
    bool has_extra = rewritten->yields_spellings && !sqlite3_stmt_isexplain(statement->program);
    int rc = rewritten->shows_spellings ? show_spellings(statement, true) : 0;

    if (rc == 0)
        sqlite3_prepare_v2(statement->db, rewritten->sql.data, (int)rewritten->sql.len, &program,
                           NULL);
    if (rc == 0 && statement->error.code)
        rc = error_raise(&statement->error);
    if (rc < 0 || !program ||
        sqlite3_column_count(program) != sqlite3_column_count(statement->program) + has_extra) {
        sqlite3_finalize(program);
        return rc < 0 || !rewritten->shows_spellings ? rc : show_spellings(statement, false);
    }
    sqlite3_finalize(statement->program);
    statement->program = program;
    statement->yields_spellings = has_extra;
    statement->writes_spellings = rewritten->writes_spellings;
    return 1;
}

/* 1 if the program is now the rewritten one, or needs no rewriting. */
static int try_rewriting(struct statement *statement, bool keeps_spellings)
{
    struct rewritten rewritten = {0};
    int rc = rewrite_statement(statement, keeps_spellings, &rewritten);

    if (rc == 0)
        rc = rewritten.sql.len ? adopt(statement, &rewritten) : 1;
    buf_release(&rewritten.sql);
    return rc == -E2BIG ? 0 : rc;
}

/* SQLite may reject the extra column of spellings, as at its column limit. Then do without. */
static int rewrite(struct statement *statement)
{
    int rc = try_rewriting(statement, true);

    if (rc != 0)
        return MIN(rc, 0);
    for_each_relation(relation, statement)
    {
        for (size_t i = 0; i < relation->field_count; i++)
            relation->fields[i]->uses |= USE_UNSPELLED;
    }
    if (statement_copies_cells(statement))
        warn(statement, "the statement is too complex to copy cells byte for byte, so it stores "
                        "their values");
    rc = try_rewriting(statement, false);
    if (rc == 0)
        warn(statement, "the statement is too complex to rewrite, so a number or blob that it "
                        "compares with row matches no key");
    return MIN(rc, 0);
}

static int keep_headings(struct statement *statement)
{
    statement->width = (size_t)sqlite3_column_count(statement->program);
    statement->headings = arena_alloc(&statement->arena, (statement->width + 1) * sizeof(char *));
    for (size_t i = 0; statement->headings && i < statement->width; i++) {
        const char *name = sqlite3_column_name(statement->program, (int)i);

        if (!name)
            return fail(ENOMEM, "out of memory");
        name = names_heading(&statement->names, name);
        statement->headings[i] = arena_string(&statement->arena, slice_str(name));
        if (!statement->headings[i])
            return -ENOMEM;
    }
    return statement->headings ? 0 : -ENOMEM;
}

static bool is_ambiguous(struct statement *statement, const struct column_name *name)
{
    size_t owners = name->is_alias;

    for_each_relation(relation, statement) owners += relation_find(relation, name) != NULL;
    return name->is_bare && owners > 1;
}

/* 1 if SQLite resolved an unqualified name to a table in which no row has that column. */
static int has_wrong_owner(struct statement *statement)
{
    for_each_relation(relation, statement)
    {
        for (size_t i = 0; i < relation->field_count; i++) {
            struct sql_field *field = relation->fields[i];

            if (!field->is_read || !is_ambiguous(statement, field->name))
                continue;

            int rc = relation_probe(relation, field);
            if (rc < 0 || field->presence == PRESENCE_ABSENT)
                return rc < 0 ? rc : 1;
        }
    }
    return 0;
}

static int choose_owner(struct statement *statement, const struct column_name *name)
{
    struct sql_field *first = NULL;
    bool is_owned = name->is_alias;

    for_each_relation(relation, statement)
    {
        struct sql_field *field = relation_find(relation, name);
        int rc = field ? relation_probe(relation, field) : 0;

        if (rc < 0)
            return rc;
        if (!field)
            continue;
        first = first ? first : field;
        is_owned |= field->presence == PRESENCE_FOUND;
        field->is_withheld = field->presence != PRESENCE_FOUND &&
                             !(name->is_assigned && relation == statement->target);
    }
    if (first && !is_owned)
        first->is_withheld = false;
    return 0;
}

static int resolve_bare_names(struct statement *statement)
{
    bool had_compiled = statement->program;
    int rc =
        had_compiled ? has_wrong_owner(statement) : !!compile_error(statement, "ambiguous column");

    if (rc <= 0)
        return rc;
    for (size_t i = 0; i < statement->names.count && rc >= 0; i++) {
        if (is_ambiguous(statement, statement->names.items[i]))
            rc = choose_owner(statement, statement->names.items[i]);
    }
    if (rc < 0 || (rc = prepare(statement)) < 0 || statement->program || !had_compiled)
        return rc;

    /* Nothing else was in scope, so the name did mean that table's empty column. */
    for_each_relation(relation, statement)
    {
        for (size_t i = 0; i < relation->field_count; i++)
            relation->fields[i]->is_withheld = false;
    }
    return prepare(statement);
}

/* Returns 1 if the dry run found all the columns, and 0 if a pre-read is needed. */
static int dry_run(struct statement *statement)
{
    for (;;) {
        int code = SQLITE_ROW;

        statement->dry_run = (struct dry_run){.is_on = true};

        int rc = rewrite(statement);
        if (rc < 0)
            return rc;
        while (code == SQLITE_ROW && !vtab_knows_stars(statement))
            code = sqlite3_step(statement->program);
        sqlite3_reset(statement->program);
        statement->dry_run.is_on = false;
        if (statement->error.code)
            return error_raise(&statement->error);
        if (code != SQLITE_DONE)
            return 0;

        /* One scan's rows can select another's, and new columns shift positions, so repeat. */
        if (statement->dry_run.cursors < 2 || !statement->dry_run.found_column)
            return 1;

        rc = prepare(statement);
        if (rc < 0 || !statement->program)
            return rc;
    }
}

/* INSERT INTO b SELECT * FROM a copies by name, whatever columns b has so far. */
static int choose_positions(struct statement *statement)
{
    struct relation *target = statement->target;
    struct relation *origin = NULL;
    size_t origins = 0;
    int rc = 0;

    for_each_relation(relation, statement)
    {
        if (relation->is_starred && origins++ == 0)
            origin = relation;
    }
    if (!statement->outline.copies_rows || origins != 1 || origin == target)
        return relation_preread(target);
    for (size_t i = 0; i < target->field_count; i++)
        target->fields[i]->presence = PRESENCE_UNKNOWN;
    for (size_t i = 0; i < origin->field_count && rc >= 0; i++) {
        const struct sql_field *field = origin->fields[i];

        if (field->presence == PRESENCE_FOUND)
            rc = relation_note(target, field->name->family, field->name->qualifier);
    }
    return MIN(rc, 0);
}

/* A new table keeps the empty columns of its source. NATURAL would join on them, and match none. */
static int keep_known_columns(struct statement *statement)
{
    int rc = 0;

    if (!statement->scope->copies_cells || statement->outline.is_natural)
        return 0;
    for_each_relation(relation, statement)
    {
        if (rc == 0 && relation->is_starred)
            rc = relation_keep_known(relation);
    }
    return rc < 0 ? rc : prepare(statement);
}

static int expand_stars(struct statement *statement)
{
    const struct outline *outline = &statement->outline;
    bool has_no_marker = !statement->program || outline->is_natural;

    if (statement->relation_count == 0 || compile_error(statement, "no such ") ||
        compile_error(statement, "ambiguous column") ||
        (statement->program && sqlite3_stmt_isexplain(statement->program)))
        return 0;
    for_each_relation(relation, statement) relation->is_starred |=
        has_no_marker && (relation != statement->target || !outline->is_positional);

    int rc = keep_known_columns(statement);
    if (rc == 0 && !has_no_marker && statement->program && outline->is_repeatable &&
        !outline_writes(outline))
        rc = dry_run(statement);
    for_each_relation(relation, statement)
    {
        if (rc == 0 && relation->is_starred)
            rc = relation_preread(relation);
    }
    if (rc >= 0 && outline->is_positional && statement->target)
        rc = choose_positions(statement);
    statement->marks_stars = false;
    return rc < 0 ? rc : prepare(statement);
}

static int explain_missing_column(struct slice column)
{
    struct slice hint = SLICE("\" - should this be a string literal in single-quotes?");

    /* A newer SQLite quotes the name, and adds a guess of its own. */
    if (slice_ends_with(column, hint))
        column = slice_tail(slice_head(column, column.len - hint.len), 1);
    if (memchr(column.data, ':', column.len))
        return fail(EINVAL, "no such column: %.*s; see the table's .schema for its families",
                    SLICE_ARG(column));
    return fail(
        EINVAL,
        "no such column: %.*s; write row or \"FAMILY:QUALIFIER\", since only an imported or "
        "declared column in a table of one family has a bare name; text takes 'single "
        "quotes'",
        SLICE_ARG(column));
}

static int explain_compile_error(struct statement *statement)
{
    const char *column = compile_error(statement, "no such column: ");
    const char *table = compile_error(statement, "no such table: ");

    if (table && check_table_exists(statement, table) == -ENOENT)
        return -ENOENT;
    if (column)
        return explain_missing_column(slice_str(column));
    if (compile_error(statement, "UPSERT not implemented"))
        return fail(EINVAL, "there is no ON CONFLICT: INSERT overwrites the columns that it "
                            "lists, and INSERT OR IGNORE keeps a row that exists");
    if (strstr(sqlite3_errmsg(statement->db), "token: \":") || compile_error(statement, "near \":"))
        return fail(EINVAL, "%s; a column needs double quotes, as in \"d:name\"",
                    sqlite3_errmsg(statement->db));
    return statement_fail(statement);
}

static bool may_have_keys(const struct statement *statement)
{
    const struct tokens *tokens = &statement->outline.tokens;
    bool has_keys = statement->relation_count > 0;

    for (size_t at = 0; at < tokens->count && !has_keys; at++)
        has_keys = token_at_is(tokens, at, "pack");
    return has_keys;
}

int statement_compile(struct statement *statement)
{
    bool has_star = statement->outline.has_star;

    authorizer_install(statement);
    statement->hides_absent = statement->marks_stars = has_star;

    int rc = offer_tables(statement);
    if (rc == 0)
        rc = prepare(statement);
    if (rc == 0 && statement->program && statement->outline.verb == VERB_OTHER)
        return authorizer_refuse_kind();
    if (rc == 0 && has_star && compile_error(statement, "no such column: ")) {
        /* The column may come from a subquery's *, so treat every name as unqualified. */
        statement->hides_absent = false;
        for (size_t i = 0; i < statement->names.count; i++)
            statement->names.items[i]->is_bare = true;
        rc = prepare(statement);
    }
    if (rc == 0)
        rc = resolve_bare_names(statement);
    if (rc == 0 && has_star)
        rc = expand_stars(statement);
    if (rc < 0 || !statement->program)
        return rc < 0 ? rc : explain_compile_error(statement);
    if (sqlite3_bind_parameter_count(statement->program))
        return fail(EINVAL, "a statement takes no parameters; write a column in double quotes, "
                            "as in \"d:name\", and a value in place");
    if (statement->outline.is_positional && !statement->outline.copies_table && statement->target)
        rc = warnings_check_positions(statement->target);
    if (rc == 0)
        rc = keep_headings(statement);

    /* An INSERT without SELECT copies no cells, and its long list is costly to parse again. */
    if (rc < 0 || !may_have_keys(statement) || outline_is_plain_insert(&statement->outline))
        return rc;
    return rewrite(statement);
}

/* SQLite looks for a table only once it has parsed the whole statement. */
static bool has_valid_syntax(const struct statement *statement)
{
    return statement->relation_count &&
           !slice_ends_with(slice_str(sqlite3_errmsg(statement->db)), SLICE("syntax error")) &&
           !compile_error(statement, "unrecognized token") &&
           !compile_error(statement, "incomplete input");
}

/* SQLite stopped at its first error. A table that cannot be added is left for it to report. */
static void add_remaining_relations(struct statement *statement)
{
    const struct tokens *tokens = &statement->outline.tokens;
    struct buf name = {0};

    for (size_t at = 0; at < tokens->count && !task_is_interrupted(); at++) {
        if (tokens->items[at].may_be_table && token_unquote(&tokens->items[at], &name) == 0 &&
            buf_cstr(&name) && !statement_relation(statement, name.data) &&
            !is_left_to_sqlite(statement, name.data))
            relation_add(statement, name.data);
    }
    buf_release(&name);
}

int statement_spell_out(struct statement *statement, struct slice sql, int rc)
{
    struct error failure;

    if (rc != -EINVAL || statement->outline.verb == VERB_OTHER || statement->program ||
        statement->error.code || !has_valid_syntax(statement))
        return rc;
    error_save(&failure, rc);
    add_remaining_relations(statement);
    rc = rewrite_bare_names(statement, sql, &statement->spelled_out);
    if (rc < 0)
        buf_release(&statement->spelled_out);
    return rc < 0 ? rc : error_raise(&failure);
}
