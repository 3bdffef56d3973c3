#include "fs/sql/table.h"

#include "engine/base/coding.h"
#include "fs/sql/read/route.h"
#include "fs/sql/statement.h"

enum {
    /* A scan of everything that gets this far is better left to a survey, which is parallel. */
    REHEARSED_ROWS_MAX = 4096
};

struct table {
    sqlite3_vtab base;
    struct source *source;
};

struct table_cursor {
    sqlite3_vtab_cursor base;
    struct source *source;
    struct route *route;
    struct pushdown pushdown;
    struct row_stream *rows; /* NULL at the end */

    struct slice key;
    struct slice *cells; /* in step with the route's columns; a missing one has no `data` */
};

static struct source *source_of(sqlite3_vtab *base)
{
    return container_of(base, struct table, base)->source;
}

static struct table_cursor *cursor_of(sqlite3_vtab_cursor *base)
{
    return container_of(base, struct table_cursor, base);
}

/* The columns have no type, so that SQLite converts nothing that they hold. */
static void describe(const struct source *source, struct buf *sql)
{
    buf_add_str(sql, "CREATE TABLE x(row TEXT PRIMARY KEY");
    for (size_t i = 0; i < source->declared_count; i++) {
        buf_add_byte(sql, ',');
        add_quoted_name(sql, source->declared[i]->name->declared);
        /* A type that is left empty once HIDDEN is taken out would make the column numeric. */
        buf_add_str(sql, source->declared[i]->is_hidden ? " BLOB HIDDEN" : "");
    }
    if (source->statement->marks_stars && source->declared_count < NAMES_MAX)
        buf_add_str(sql, ",\"" STAR_MARKER "\"");
    buf_add_str(sql, ") WITHOUT ROWID");
}

static int table_connect(sqlite3 *db, void *source, int argc, const char *const *argv,
                         sqlite3_vtab **base, char **message)
{
    struct statement *statement = ((struct source *)source)->statement;
    struct buf sql = {0};

    (void)argc, (void)argv, (void)message;
    describe(source, &sql);
    statement->is_declaring = true;

    int code = buf_cstr(&sql) ? sqlite3_declare_vtab(db, sql.data) : SQLITE_NOMEM;
    statement->is_declaring = false;
    buf_release(&sql);
    if (code != SQLITE_OK)
        return code;

    struct table *table = mem_zalloc(sizeof(*table));
    if (!table)
        return SQLITE_NOMEM;
    table->source = source;
    *base = &table->base;
    return SQLITE_OK;
}

static int table_disconnect(sqlite3_vtab *base)
{
    free(container_of(base, struct table, base));
    return SQLITE_OK;
}

static int table_best_index(sqlite3_vtab *base, sqlite3_index_info *info)
{
    return statement_pass(source_of(base)->statement, route_choose(source_of(base), info));
}

static int table_open(sqlite3_vtab *base, sqlite3_vtab_cursor **opened)
{
    struct source *source = source_of(base);
    struct table_cursor *cursor = mem_zalloc(sizeof(*cursor));
    struct slice *cells = mem_array(source->declared_count + 1, sizeof(*cells));

    if (!cursor || !cells) {
        free(cursor);
        free(cells);
        return SQLITE_NOMEM;
    }
    cursor->source = source;
    cursor->cells = cells;
    source->is_scanned = true;
    source->statement->rehearsal.cursors++;
    *opened = &cursor->base;
    return SQLITE_OK;
}

static void stop_scan(struct table_cursor *cursor)
{
    row_stream_close(cursor->rows);
    cursor->rows = NULL;
    pushdown_release(&cursor->pushdown);
}

static int table_close(sqlite3_vtab_cursor *base)
{
    struct table_cursor *cursor = cursor_of(base);

    stop_scan(cursor);
    free(cursor->cells);
    free(cursor);
    return SQLITE_OK;
}

bool table_knows_stars(const struct statement *statement)
{
    for (size_t i = 0; i < statement->source_count; i++) {
        if (statement->sources[i].is_starred && !statement->sources[i].is_surveyed)
            return false;
    }
    return true;
}

static int pace_rehearsal(struct table_cursor *cursor)
{
    struct source *source = cursor->source;
    bool is_long = source->is_starred && cursor->route->term_count == 0 &&
                   ++source->rows_rehearsed > REHEARSED_ROWS_MAX;

    return is_long ? source_survey(source) : 0;
}

static int table_next(sqlite3_vtab_cursor *base)
{
    struct table_cursor *cursor = cursor_of(base);
    struct statement *statement = cursor->source->statement;
    struct slice row = {0};
    int rc = statement->rehearsal.is_on ? pace_rehearsal(cursor) : 0;

    if (rc == 0 && statement->rehearsal.is_on && table_knows_stars(statement))
        return SQLITE_ABORT;
    if (rc == 0)
        rc = row_stream_next(cursor->rows, &row);
    if (rc > 0)
        cursor->key = row_unpack(row, cursor->cells, cursor->route->column_count);
    else
        stop_scan(cursor);
    return statement_pass(statement, rc);
}

static int table_filter(sqlite3_vtab_cursor *base, int number, const char *text, int argc,
                        sqlite3_value **argv)
{
    struct table_cursor *cursor = cursor_of(base);
    struct statement *statement = cursor->source->statement;
    struct value operands[TERMS_MAX] = {0};
    int rc = 0;

    (void)text;
    stop_scan(cursor);
    cursor->route = statement->routes[number];
    for (int i = 0; i < argc && rc == 0; i++)
        rc = value_read(argv[i], &operands[i]);
    if (rc == 0)
        rc = route_open(cursor->route, operands, &cursor->pushdown, &cursor->rows);
    return rc < 0 ? statement_pass(statement, rc) : table_next(base);
}

static int table_eof(sqlite3_vtab_cursor *base)
{
    return cursor_of(base)->rows == NULL;
}

static int give_real(struct statement *statement, sqlite3_context *context, struct slice text)
{
    int code = statement->to_real
                   ? SQLITE_OK
                   : sqlite3_prepare_v2(statement->db, "SELECT ?", -1, &statement->to_real, NULL);

    if (code == SQLITE_OK)
        code = sqlite3_bind_text(statement->to_real, 1, text.data, (int)text.len, SQLITE_STATIC);
    if (code != SQLITE_OK)
        return code;
    if (sqlite3_step(statement->to_real) == SQLITE_ROW)
        sqlite3_result_double(context, sqlite3_column_double(statement->to_real, 0));
    return sqlite3_reset(statement->to_real);
}

static int give(struct statement *statement, sqlite3_context *context, struct value value)
{
    const char *bytes = value.bytes.len ? value.bytes.data : "";

    if (value.type == SQLITE_FLOAT)
        return give_real(statement, context, value.bytes);
    if (value.type == SQLITE_INTEGER)
        sqlite3_result_int64(context, value.integer);
    else if (value.type == SQLITE_TEXT)
        sqlite3_result_text(context, bytes, (int)value.bytes.len, SQLITE_TRANSIENT);
    else
        sqlite3_result_blob(context, bytes, (int)value.bytes.len, SQLITE_TRANSIENT);
    return SQLITE_OK;
}

static int table_column(sqlite3_vtab_cursor *base, sqlite3_context *context, int column)
{
    struct table_cursor *cursor = cursor_of(base);
    struct statement *statement = cursor->source->statement;

    if (column == 0)
        return give(statement, context, value_of_text(cursor->key));

    int slot = route_slot(cursor->route, column);
    if (slot < 0 || !cursor->cells[slot].data)
        return SQLITE_OK;
    return give(statement, context, value_of_cell(cursor->cells[slot]));
}

static int table_update(sqlite3_vtab *base, int argc, sqlite3_value **argv, sqlite3_int64 *rowid)
{
    struct statement *statement = source_of(base)->statement;

    *rowid = 0;
    return statement_pass(statement, writes_add_row(statement, argc, argv));
}

int table_register(struct source *source)
{
    static const sqlite3_module module = {
        .xConnect = table_connect,
        .xBestIndex = table_best_index,
        .xDisconnect = table_disconnect,
        .xOpen = table_open,
        .xClose = table_close,
        .xFilter = table_filter,
        .xNext = table_next,
        .xEof = table_eof,
        .xColumn = table_column,
        .xUpdate = table_update,
    };
    struct statement *statement = source->statement;

    source->declared_count = 0;
    source->declared =
        arena_alloc(&statement->arena, (source->field_count + 1) * sizeof(struct field *));
    if (!source->declared)
        return -ENOMEM;
    for (size_t i = 0; i < source->field_count; i++) {
        struct field *field = source->fields[i];

        field->is_read = false;
        field->is_hidden = statement->hides_absent && field->presence != PRESENCE_FOUND;
        if (!field->is_withheld)
            source->declared[source->declared_count++] = field;
    }
    if (sqlite3_create_module(statement->db, source->schema->name, &module, source) != SQLITE_OK)
        return statement_fail(statement);
    return 0;
}

static void as_cell(sqlite3_context *context, int argc, sqlite3_value **argv)
{
    struct value value;
    int code = value_read(argv[0], &value) < 0 ? SQLITE_NOMEM : SQLITE_OK;

    (void)argc;
    if (code == SQLITE_OK && value.type == SQLITE_TEXT)
        code = give(sqlite3_user_data(context), context, value_of_cell(value.bytes));
    else
        sqlite3_result_value(context, argv[0]);
    if (code != SQLITE_OK)
        sqlite3_result_error_code(context, code);
}

int table_add_functions(struct statement *statement)
{
    sqlite3_drop_modules(statement->db, (const char *[]){"json_each", "json_tree", NULL});
    if (sqlite3_create_function(statement->db, "as_cell", 1, SQLITE_UTF8 | SQLITE_DETERMINISTIC,
                                statement, as_cell, NULL, NULL) != SQLITE_OK)
        return statement_fail(statement);
    return 0;
}
