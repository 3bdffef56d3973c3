#include "engine/sql/listing.h"

#include <strings.h>

#include "engine/base/coding.h"
#include "engine/base/task.h"
#include "engine/query/aggregate/result_columns.h"
#include "engine/sql/warnings.h"

enum {
    WIDTH_MAX = 5,
    SAMPLED_ROWS_COLUMN = WIDTH_MAX, /* hidden: the argument of rowfs_columns() */

    /* Flags of a plan, which say what xFilter's arguments are. */
    PLAN_ONE_TABLE = 1,
    PLAN_SAMPLED = 2,
};

/* Each listing's first column is a table's name. A cursor lists one table at a time. */
struct listing_cursor {
    sqlite3_vtab_cursor base;
    struct statement *statement;
    const struct listing *listing;

    struct schema_list tables;
    size_t next_table;
    int64_t sampled_rows; /* how many of each table are read for its columns; -1 is all */

    struct spill rows; /* of the table at hand; a record's value is a string for each column */
    struct spill_reader reader;
    struct buf row, text;
    struct slice values[WIDTH_MAX]; /* an empty one is NULL */
    bool has_ended;
};

struct listing {
    const char *name;
    const char *declaration;
    const char *columns[WIDTH_MAX + 1];
    int (*list)(struct listing_cursor *cursor, const struct schema *table);
};

struct listing_vtab {
    sqlite3_vtab base;
    struct statement *statement;
    const struct listing *listing;
};

static int add_row(struct listing_cursor *cursor, const struct slice values[WIDTH_MAX])
{
    buf_clear(&cursor->row);
    for (size_t i = 0; i < WIDTH_MAX; i++)
        buf_add_string(&cursor->row, values[i]);
    if (cursor->row.failed || cursor->text.failed)
        return fail(ENOMEM, "out of memory");
    return spill_add_record(&cursor->rows, SLICE(""), buf_slice(&cursor->row));
}

static bool may_read(const struct listing_cursor *cursor, const struct schema *table)
{
    return session_permit_schema(cursor->statement->scope->session, table, R_OK) == 0;
}

static int list_table(struct listing_cursor *cursor, const struct schema *table)
{
    struct table_header header = {0};
    bool is_readable = may_read(cursor, table);
    int rc = is_readable ? table_header_of(&header, table) : 0;
    const struct header_entry *key = table_header_key(&header);

    buf_clear(&cursor->text);
    for (size_t i = 0; is_readable && i < table->family_count; i++)
        buf_printf(&cursor->text, "%s%s", i ? "," : "", table->families[i].name);
    if (rc == 0)
        rc = add_row(cursor,
                     (struct slice[WIDTH_MAX]){slice_str(table->name), key ? key->name : SLICE(""),
                                               buf_slice(&cursor->text)});
    table_header_release(&header);
    return rc;
}

static int list_column(struct listing_cursor *cursor, const struct schema *table,
                       const struct table_header *known, const struct header_entry *column)
{
    enum type type =
        column->family.len ? schema_type(table, column->family, column->name) : TYPE_TEXT;
    bool is_bare = bare_name_find(known, table, column->name) == column;

    buf_clear(&cursor->text);
    add_full_name(&cursor->text, column);
    return add_row(cursor,
                   (struct slice[WIDTH_MAX]){slice_str(table->name), buf_slice(&cursor->text),
                                             is_bare ? column->name : SLICE(""),
                                             slice_str(type == TYPE_NONE ? "" : type_name(type)),
                                             column->family});
}

/*
 * Whether a scan failed for a reason that should not hide the other tables: an observer refused it,
 * or another client has disabled the table or given it a family that has no name here.
 */
static bool is_out_of_reach(const struct store *store, int rc)
{
    return rc == -EACCES || rc == -EPERM ||
           (!store_has(store, CAP_SOLE_WRITER) && (rc == -EIO || rc == -EOPNOTSUPP));
}

/* Lists the columns that rows have, but the schema does not name. */
static int list_unknown_columns(struct listing_cursor *cursor, const struct schema *table,
                                const struct table_header *known)
{
    struct store *store = cursor->statement->store;
    struct query query = {table->id, .has_limit = cursor->sampled_rows >= 0};
    struct spill found = {spill_directory(store)};
    struct spill_reader reader = {&found};
    struct header_entry column;

    query.limit = query.has_limit ? (uint64_t)cursor->sampled_rows : 0;

    int rc = query_result_columns(store, &query, &found);
    if (is_out_of_reach(store, rc)) {
        warn(cursor->statement, "some columns of %s may not be listed: %s", table->name,
             error_message());
        spill_clear(&found);
        rc = 0;
    }
    spill_reader_restart(&reader);
    while (rc == 0 && (rc = spill_reader_next(&reader, &column.family, &column.name)) > 0)
        rc = table_header_find(known, column.family, column.name)
                 ? task_check()
                 : list_column(cursor, table, &(struct table_header){0}, &column);
    spill_reader_release(&reader);
    spill_release(&found);
    return rc == -ENOENT ? 0 : rc; /* it has been dropped since it was listed */
}

static int list_columns(struct listing_cursor *cursor, const struct schema *table)
{
    static const struct header_entry nameless_key;
    struct table_header known = {0};

    if (!may_read(cursor, table))
        return 0;

    int rc = known_columns_of(&known, table);
    const struct header_entry *key = table_header_key(&known);
    if (rc == 0)
        rc = list_column(cursor, table, &known, key ? key : &nameless_key);
    for (size_t i = 0; i < known.count && rc == 0; i++) {
        if (&known.entries[i] != key)
            rc = list_column(cursor, table, &known, &known.entries[i]);
    }
    if (rc == 0)
        rc = list_unknown_columns(cursor, table, &known);
    table_header_release(&known);
    return rc;
}

static const struct listing listings[] = {
    {"rowfs_tables",
     "CREATE TABLE x(name TEXT, key_name TEXT, families TEXT, PRIMARY KEY(name)) WITHOUT ROWID",
     {"name", "key_name", "families"},
     list_table},
    {"rowfs_columns",
     "CREATE TABLE x(table_name TEXT, name TEXT, bare_name TEXT, type TEXT, family TEXT, "
     "sampled_rows HIDDEN, PRIMARY KEY(table_name, name)) WITHOUT ROWID",
     {"table_name", "name", "bare_name", "type", "family"},
     list_columns},
};

static const struct listing *find_listing(const char *name)
{
    for (size_t i = 0; i < ARRAY_SIZE(listings); i++) {
        if (strcasecmp(listings[i].name, name) == 0)
            return &listings[i];
    }
    return NULL;
}

const char *const *listing_columns(const char *name)
{
    const struct listing *listing = find_listing(name);

    return listing ? listing->columns : NULL;
}

static int listing_connect(sqlite3 *db, void *arg, int argc, const char *const *argv,
                           sqlite3_vtab **base, char **message)
{
    struct statement *statement = arg;
    const struct listing *listing = find_listing(argv[0]);
    int rc = session_permit(statement->scope->session, 0, R_OK);

    (void)argc, (void)message;
    if (rc < 0)
        return statement_pass(statement, rc);
    statement->is_declaring = true;

    int code = sqlite3_declare_vtab(db, listing->declaration);
    statement->is_declaring = false;

    struct listing_vtab *table = code == SQLITE_OK ? mem_zalloc(sizeof(*table)) : NULL;
    if (!table)
        return code == SQLITE_OK ? SQLITE_NOMEM : code;
    *table = (struct listing_vtab){.statement = statement, .listing = listing};
    *base = &table->base;
    return SQLITE_OK;
}

static int listing_disconnect(sqlite3_vtab *base)
{
    free(container_of(base, struct listing_vtab, base));
    return SQLITE_OK;
}

/* The first usable equality on that column, or -1. */
static int find_equality(sqlite3_index_info *info, int column)
{
    for (int i = 0; i < info->nConstraint; i++) {
        const struct sqlite3_index_constraint *constraint = &info->aConstraint[i];

        if (constraint->iColumn == column && constraint->op == SQLITE_INDEX_CONSTRAINT_EQ &&
            constraint->usable)
            return i;
    }
    return -1;
}

static int listing_best_index(sqlite3_vtab *base, sqlite3_index_info *info)
{
    int table = find_equality(info, 0);
    int sample = find_equality(info, SAMPLED_ROWS_COLUMN);
    int argc = 0;

    (void)base;
    for (int i = 0; i < info->nConstraint && sample < 0; i++) {
        if (info->aConstraint[i].iColumn == SAMPLED_ROWS_COLUMN && !info->aConstraint[i].usable)
            return SQLITE_CONSTRAINT;
    }
    if (table >= 0 && strcasecmp(sqlite3_vtab_collation(info, table), "RTRIM") != 0) {
        info->idxNum |= PLAN_ONE_TABLE;
        info->aConstraintUsage[table].argvIndex = ++argc;
    }
    if (sample >= 0) {
        info->idxNum |= PLAN_SAMPLED;
        info->aConstraintUsage[sample].argvIndex = ++argc;
        info->aConstraintUsage[sample].omit = true;
    }

    /* It may scan whole tables, so it belongs in the outer loop of a join. */
    info->estimatedCost = info->idxNum & PLAN_ONE_TABLE ? 1e11 : 1e12;
    return SQLITE_OK;
}

static struct listing_cursor *cursor_of(sqlite3_vtab_cursor *base)
{
    return container_of(base, struct listing_cursor, base);
}

static int listing_open(sqlite3_vtab *base, sqlite3_vtab_cursor **opened)
{
    const struct listing_vtab *table = container_of(base, struct listing_vtab, base);
    struct listing_cursor *cursor = mem_zalloc(sizeof(*cursor));

    if (!cursor)
        return SQLITE_NOMEM;
    cursor->statement = table->statement;
    cursor->listing = table->listing;
    cursor->rows.directory = spill_directory(table->statement->store);
    cursor->reader.spill = &cursor->rows;
    *opened = &cursor->base;
    return SQLITE_OK;
}

static int listing_close(sqlite3_vtab_cursor *base)
{
    struct listing_cursor *cursor = cursor_of(base);

    schema_list_release(&cursor->tables);
    spill_reader_release(&cursor->reader);
    spill_release(&cursor->rows);
    buf_release(&cursor->row);
    buf_release(&cursor->text);
    free(cursor);
    return SQLITE_OK;
}

static int listing_next(sqlite3_vtab_cursor *base)
{
    struct listing_cursor *cursor = cursor_of(base);
    struct slice nothing;
    struct decoder in = {0};
    int rc;

    while ((rc = spill_reader_next(&cursor->reader, &nothing, &in.rest)) == 0 &&
           cursor->next_table < cursor->tables.count) {
        const struct schema *table = cursor->tables.items[cursor->next_table++];

        spill_clear(&cursor->rows);
        if ((rc = cursor->listing->list(cursor, table)) < 0)
            break;
        spill_reader_restart(&cursor->reader);
    }
    cursor->has_ended = rc <= 0;
    for (size_t i = 0; i < WIDTH_MAX && rc > 0; i++)
        cursor->values[i] = decode_string(&in);
    return statement_pass(cursor->statement, rc);
}

static int listing_filter(sqlite3_vtab_cursor *base, int plan, const char *text, int argc,
                          sqlite3_value **argv)
{
    struct listing_cursor *cursor = cursor_of(base);
    const char *wanted = plan & PLAN_ONE_TABLE && sqlite3_value_type(argv[0]) == SQLITE_TEXT
                             ? (const char *)sqlite3_value_text(argv[0])
                             : NULL;
    struct schema_list all = {0};
    int rc = store_tables(cursor->statement->store, 0, &all);

    (void)text;
    cursor->sampled_rows = plan & PLAN_SAMPLED ? sqlite3_value_int64(argv[argc - 1]) : -1;
    if (plan & PLAN_SAMPLED &&
        (sqlite3_value_type(argv[argc - 1]) != SQLITE_INTEGER || cursor->sampled_rows < 0))
        rc = fail(EINVAL, "rowfs_columns(N) takes the number of rows to read in each table");
    schema_list_release(&cursor->tables);
    cursor->next_table = 0;

    /* SQLite tests the name again, by its collation. */
    for (size_t i = 0; i < all.count && rc == 0; i++) {
        if (!wanted || strcasecmp(all.items[i]->name, wanted) == 0)
            rc = schema_list_add(&cursor->tables, all.items[i]);
    }
    schema_list_release(&all);
    spill_clear(&cursor->rows);
    spill_reader_restart(&cursor->reader);
    return rc < 0 ? statement_pass(cursor->statement, rc) : listing_next(base);
}

static int listing_eof(sqlite3_vtab_cursor *base)
{
    return cursor_of(base)->has_ended;
}

static int listing_column(sqlite3_vtab_cursor *base, sqlite3_context *context, int column)
{
    const struct listing_cursor *cursor = cursor_of(base);

    if (column < WIDTH_MAX && cursor->values[column].len)
        value_return(context, value_of_text(cursor->values[column]));
    return SQLITE_OK;
}

int listing_register(struct statement *statement, const char *name)
{
    static const sqlite3_module module = {
        .xConnect = listing_connect,
        .xBestIndex = listing_best_index,
        .xDisconnect = listing_disconnect,
        .xOpen = listing_open,
        .xClose = listing_close,
        .xFilter = listing_filter,
        .xNext = listing_next,
        .xEof = listing_eof,
        .xColumn = listing_column,
    };

    if (sqlite3_create_module(statement->db, name, &module, statement) != SQLITE_OK)
        return statement_fail(statement);
    return 0;
}
