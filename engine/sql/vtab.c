#include "engine/sql/vtab.h"

#include "engine/base/coding.h"
#include "engine/sql/each_row.h"
#include "engine/sql/fold/fold.h"
#include "engine/sql/key_functions.h"
#include "engine/sql/read/access_path.h"
#include "engine/sql/statement.h"
#include "engine/sql/warnings.h"

enum {
    /* Past this many rows of a full scan, a dry run gives way to a pre-read, which is parallel. */
    REHEARSED_ROWS_MAX = 4096
};

struct vtab {
    sqlite3_vtab base;
    struct relation *relation;
};

struct vtab_cursor {
    sqlite3_vtab_cursor base;
    struct relation *relation;
    struct access_path *path;
    struct pushdown pushdown;
    struct row_stream *rows; /* NULL at the end */

    struct slice key;
    bool is_noted; /* by each_row_note_reads() */
    struct buf spellings;
    struct slice *cells;       /* one for each of the path's columns; a missing one has no `data` */
    struct sql_value values[]; /* likewise; one that has not been decoded has no `type` */
};

static struct relation *relation_of(sqlite3_vtab *base)
{
    return container_of(base, struct vtab, base)->relation;
}

static struct vtab_cursor *cursor_of(sqlite3_vtab_cursor *base)
{
    return container_of(base, struct vtab_cursor, base);
}

bool vtab_has_marker(const struct relation *relation)
{
    return relation->statement->marks_stars && relation->declared_count < NAMES_MAX;
}

bool vtab_has_spellings(const struct relation *relation)
{
    return relation->declared_count + vtab_has_marker(relation) < NAMES_MAX;
}

/* These hidden columns come last. Their cells follow those of the access path. */
static size_t subtotal_count(const struct relation *relation)
{
    return relation->statement->fold ? fold_subtotal_count(relation->statement->fold) : 0;
}

/*
 * BLOB affinity stops SQLite from converting the column's values, or what they are compared with.
 */
static const char *affinity_of(const struct sql_field *field)
{
    if (type_is_numeric(field->type))
        return type_class(field->type) == CLASS_REAL ? "REAL" : "INTEGER";
    return field_is_text(field) ? "TEXT" : "BLOB";
}

static void describe(const struct relation *relation, struct buf *sql)
{
    buf_add_str(sql, "CREATE TABLE x(row TEXT");
    for (size_t i = 0; i < relation->declared_count; i++) {
        const struct sql_field *field = relation->declared[i];

        buf_add_byte(sql, ',');
        add_quoted_name(sql, field->name->declared);
        buf_printf(sql, " %s%s", affinity_of(field), field->is_hidden ? " HIDDEN" : "");
    }
    if (vtab_has_spellings(relation))
        buf_printf(sql, ",\"" SPELLINGS_COLUMN "\" BLOB%s",
                   relation->statement->shows_spellings ? "" : " HIDDEN");
    if (vtab_has_marker(relation))
        buf_add_str(sql, ",\"" STAR_MARKER "\"");
    for (size_t i = 0; i < subtotal_count(relation); i++)
        buf_printf(sql, ",\"" SUBTOTAL_COLUMN "\" HIDDEN", i);
    buf_printf(sql, ",PRIMARY KEY(%s)) WITHOUT ROWID",
               relation_is_of_versions(relation) ? "row,\"column\",version" : "row");
}

static int choose_declared(struct relation *relation)
{
    struct statement *statement = relation->statement;

    relation->declared_count = 0;
    relation->declared =
        arena_alloc(&statement->arena, (relation->field_count + 1) * sizeof(struct sql_field *));
    if (!relation->declared)
        return -ENOMEM;
    for (size_t i = 0; i < relation->field_count; i++) {
        struct sql_field *field = relation->fields[i];

        field->is_read = field->is_carried = false;
        field->uses = 0;
        field->is_hidden =
            statement->hides_absent && field->presence != PRESENCE_FOUND && !field->is_kept;
        if (!field->is_withheld)
            relation->declared[relation->declared_count++] = field;
    }
    return 0;
}

/* SQLite calls this when it first needs the table argv[0], which is how a statement gains one. */
static int vtab_connect(sqlite3 *db, void *arg, int argc, const char *const *argv,
                        sqlite3_vtab **base, char **message)
{
    struct statement *statement = arg;
    struct relation *relation = statement_relation(statement, argv[0]);
    struct buf sql = {0};

    (void)argc, (void)message;
    if (!relation) {
        int rc = relation_add(statement, argv[0]);

        relation = statement_relation(statement, argv[0]);
        if (rc < 0 || (rc = choose_declared(relation)) < 0)
            return statement_pass(statement, rc);
    }
    describe(relation, &sql);
    statement->is_declaring = true;

    int code = buf_cstr(&sql) ? sqlite3_declare_vtab(db, sql.data) : SQLITE_NOMEM;
    statement->is_declaring = false;
    buf_release(&sql);
    if (code != SQLITE_OK)
        return code;

    struct vtab *table = mem_zalloc(sizeof(*table));
    if (!table)
        return SQLITE_NOMEM;
    table->relation = relation;
    *base = &table->base;
    return SQLITE_OK;
}

static int vtab_disconnect(sqlite3_vtab *base)
{
    free(container_of(base, struct vtab, base));
    return SQLITE_OK;
}

static int vtab_best_index(sqlite3_vtab *base, sqlite3_index_info *info)
{
    return statement_pass(relation_of(base)->statement,
                          access_path_choose(relation_of(base), info));
}

static int vtab_open(sqlite3_vtab *base, sqlite3_vtab_cursor **opened)
{
    struct relation *relation = relation_of(base);
    size_t count = relation->declared_count;
    struct vtab_cursor *cursor = mem_zalloc(sizeof(*cursor) + count * sizeof(struct sql_value));

    if (!cursor || !(cursor->cells =
                         mem_array(count + subtotal_count(relation) + 1, sizeof(*cursor->cells)))) {
        free(cursor);
        return SQLITE_NOMEM;
    }
    cursor->relation = relation;
    relation->is_scanned = true;
    relation->statement->dry_run.cursors++;
    *opened = &cursor->base;
    return SQLITE_OK;
}

static void stop_scan(struct vtab_cursor *cursor)
{
    row_stream_close(cursor->rows);
    cursor->rows = NULL;
    pushdown_release(&cursor->pushdown);
}

static int vtab_close(sqlite3_vtab_cursor *base)
{
    struct vtab_cursor *cursor = cursor_of(base);

    stop_scan(cursor);
    free(cursor->cells);
    buf_release(&cursor->spellings);
    free(cursor);
    return SQLITE_OK;
}

bool vtab_knows_stars(const struct statement *statement)
{
    for (size_t i = 0; i < statement->relation_count; i++) {
        if (statement->relations[i].is_starred && !statement->relations[i].is_preread)
            return false;
    }
    return true;
}

static int limit_dry_run(struct vtab_cursor *cursor)
{
    struct relation *relation = cursor->relation;
    bool is_long = relation->is_starred && cursor->path->term_count == 0 &&
                   ++relation->dry_run_rows > REHEARSED_ROWS_MAX;

    return is_long ? relation_preread(relation) : 0;
}

static void enter_row(struct vtab_cursor *cursor, struct slice row)
{
    const struct access_path *path = cursor->path;

    cursor->is_noted = false;
    cursor->key =
        row_unpack(row, cursor->cells, path->column_count + subtotal_count(cursor->relation));
    for (size_t slot = 0; slot < path->column_count; slot++) {
        struct sql_field *field = access_path_field(path, slot);

        cursor->values[slot].type = 0;
        *(cursor->cells[slot].data ? &field->was_seen : &field->was_missed) = true;
    }
}

static int vtab_next(sqlite3_vtab_cursor *base)
{
    struct vtab_cursor *cursor = cursor_of(base);
    struct statement *statement = cursor->relation->statement;
    struct slice row = {0};
    int rc = statement->dry_run.is_on ? limit_dry_run(cursor) : 0;

    if (rc == 0 && statement->dry_run.is_on && vtab_knows_stars(statement))
        return SQLITE_ABORT;
    if (rc == 0)
        rc = row_stream_next(cursor->rows, &row);
    if (rc == 0 && statement->fold)
        fold_end_scan(statement->fold);
    if (rc > 0)
        enter_row(cursor, row);
    else
        stop_scan(cursor);
    return statement_pass(statement, rc);
}

static int vtab_filter(sqlite3_vtab_cursor *base, int number, const char *text, int argc,
                       sqlite3_value **argv)
{
    struct vtab_cursor *cursor = cursor_of(base);
    struct statement *statement = cursor->relation->statement;
    struct sql_value operands[TERMS_MAX] = {0};
    int rc = 0;

    (void)text;
    stop_scan(cursor);
    cursor->path = statement->paths[number];
    cursor->path->reduce = statement->fold ? fold_scan : NULL;
    for (int i = 0; i < argc && rc == 0; i++)
        rc = value_read(argv[i], &operands[i]);
    if (rc == 0)
        rc = access_path_open(cursor->path, operands, &cursor->pushdown, &cursor->rows);
    return rc < 0 || !cursor->rows ? statement_pass(statement, rc) : vtab_next(base);
}

static int vtab_eof(sqlite3_vtab_cursor *base)
{
    return cursor_of(base)->rows == NULL;
}

static int decode(struct vtab_cursor *cursor, size_t slot)
{
    struct sql_value *value = &cursor->values[slot];

    return value->type
               ? 0
               : access_path_decode(cursor->path, slot, cursor->key, cursor->cells[slot], value);
}

static int give_cell(struct vtab_cursor *cursor, sqlite3_context *context, size_t slot)
{
    struct sql_field *field = access_path_field(cursor->path, slot);
    int rc = decode(cursor, slot);

    if (rc == 0 && (field->uses & ~(unsigned)USE_NAME))
        rc = warnings_check_value(cursor->relation, field, cursor->key, cursor->cells[slot],
                                  &cursor->values[slot]);
    if (rc == 0)
        value_return(context, cursor->values[slot]);
    return rc;
}

static int give_spellings(struct vtab_cursor *cursor, sqlite3_context *context)
{
    const struct access_path *path = cursor->path;
    struct buf *packed = &cursor->spellings;
    int rc = 0;

    buf_clear(packed);
    for (size_t slot = 0; slot < path->column_count && rc == 0; slot++) {
        const struct sql_field *field = access_path_field(path, slot);

        if (field->is_carried && cursor->cells[slot].data && (rc = decode(cursor, slot)) == 0)
            spelling_pack(packed, path->positions[slot], field->type, cursor->cells[slot],
                          &cursor->values[slot],
                          statement_copies_cells(cursor->relation->statement));
    }
    if (rc == 0 && (rc = buf_status(packed)) == 0 && packed->len)
        value_return(context, value_of_text(buf_slice(packed)));
    return rc;
}

static void give_subtotal(struct vtab_cursor *cursor, sqlite3_context *context, int column)
{
    const struct relation *relation = cursor->relation;
    size_t first =
        1 + relation->declared_count + vtab_has_spellings(relation) + vtab_has_marker(relation);

    if ((size_t)column < first)
        return;

    struct slice cell = cursor->cells[cursor->path->column_count + (size_t)column - first];
    if (cell.data)
        sqlite3_result_int64(context, (int64_t)load_u64(cell.data));
}

/* SQLite asks for the key of every row that it changes, and seldom for those of the others. */
static int give_key(struct vtab_cursor *cursor, sqlite3_context *context)
{
    struct statement *statement = cursor->relation->statement;

    value_return(context, value_of_text(cursor->key));
    if (!statement->each_row || cursor->relation != statement->target || cursor->is_noted)
        return 0;
    cursor->is_noted = true;
    return each_row_note_reads(statement->each_row, cursor->path, cursor->key, cursor->cells);
}

static int vtab_column(sqlite3_vtab_cursor *base, sqlite3_context *context, int column)
{
    struct vtab_cursor *cursor = cursor_of(base);
    struct relation *relation = cursor->relation;
    int slot = access_path_slot(cursor->path, column);
    int rc = 0;

    if (column == 0)
        rc = give_key(cursor, context);
    else if (slot >= 0 && cursor->cells[slot].data)
        rc = give_cell(cursor, context, (size_t)slot);
    else if ((size_t)column == relation->declared_count + 1 && vtab_has_spellings(relation))
        rc = give_spellings(cursor, context);
    else
        give_subtotal(cursor, context, column);
    return statement_pass(relation->statement, rc);
}

static int vtab_update(sqlite3_vtab *base, int argc, sqlite3_value **argv, sqlite3_int64 *rowid)
{
    struct statement *statement = relation_of(base)->statement;

    *rowid = 0;
    return statement_pass(statement, writes_add_row(statement, argc, argv));
}

#define READING_METHODS                                                                            \
    .xConnect = vtab_connect, .xBestIndex = vtab_best_index, .xDisconnect = vtab_disconnect,       \
    .xOpen = vtab_open, .xClose = vtab_close, .xFilter = vtab_filter, .xNext = vtab_next,          \
    .xEof = vtab_eof, .xColumn = vtab_column

int vtab_register(struct statement *statement, const char *name)
{
    /* Only a table that cannot be written may have a primary key of several columns. */
    static const sqlite3_module for_tables = {READING_METHODS, .xUpdate = vtab_update};
    static const sqlite3_module for_paths = {READING_METHODS};
    const sqlite3_module *module = strchr(name, '/') ? &for_paths : &for_tables;

    if (sqlite3_create_module(statement->db, name, module, statement) != SQLITE_OK)
        return statement_fail(statement);
    return 0;
}

int vtab_redeclare(struct relation *relation)
{
    int rc = choose_declared(relation);

    return rc < 0 ? rc : vtab_register(relation->statement, relation->name);
}

static void give_typed(sqlite3_context *context, sqlite3_value *text, bool keeps_line_end)
{
    struct statement *statement = sqlite3_user_data(context);
    struct sql_value value;
    int rc = value_read(text, &value);

    if (rc == 0 && value.type == SQLITE_TEXT &&
        !(keeps_line_end && value_text(value.bytes).len < value.bytes.len))
        rc = cell_to_value(&statement->numbers, TYPE_NONE, value.bytes, &value);
    if (rc == 0)
        value_return(context, value);
    else
        sqlite3_result_error_code(context, statement_pass(statement, rc));
}

static void as_cell(sqlite3_context *context, int argc, sqlite3_value **argv)
{
    (void)argc;
    give_typed(context, argv[0], false);
}

/* The value that a cell would have if it held this key's bytes. */
static void cell_of_key(sqlite3_context *context, int argc, sqlite3_value **argv)
{
    (void)argc;
    give_typed(context, argv[0], true);
}

int vtab_add_functions(struct statement *statement)
{
    int flags = SQLITE_UTF8 | SQLITE_DETERMINISTIC;
    sqlite3 *db = statement->db;

    sqlite3_drop_modules(db, (const char *[]){"json_each", "json_tree", NULL});
    if (sqlite3_create_function(db, "as_cell", 1, flags, statement, as_cell, NULL, NULL) ||
        sqlite3_create_function(db, "rowfs_cell", 1, flags, statement, cell_of_key, NULL, NULL) ||
        spellings_install(db) || key_functions_install(statement))
        return statement_fail(statement);
    return 0;
}
