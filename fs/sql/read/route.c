#include "fs/sql/read/route.h"

#include <strings.h>

#include "fs/sql/statement.h"

enum {
    SCANS_BEFORE_LOOKASIDE = 3,
    LISTS_TOLD_MAX = 32,     /* sqlite3_vtab_in() knows of only so many constraints */
    SHORT_SCAN_ROWS = 10000, /* a limit below this is not worth threads */
};

/* Every table is taken to be this large, so that a plan does not change as it grows. */
#define TABLE_ROWS 1e6

static bool is_bound(int op)
{
    return op == SQLITE_INDEX_CONSTRAINT_GT || op == SQLITE_INDEX_CONSTRAINT_GE ||
           op == SQLITE_INDEX_CONSTRAINT_LT || op == SQLITE_INDEX_CONSTRAINT_LE;
}

static bool rejects_null(int op)
{
    return is_bound(op) || op == SQLITE_INDEX_CONSTRAINT_EQ || op == SQLITE_INDEX_CONSTRAINT_NE ||
           op == SQLITE_INDEX_CONSTRAINT_LIKE || op == SQLITE_INDEX_CONSTRAINT_GLOB ||
           op == SQLITE_INDEX_CONSTRAINT_ISNOTNULL;
}

/* SQLite offers `c = 'a' COLLATE NOCASE OR c = 'b'` as an IN list, and calls that one BINARY. */
static bool may_hide_collation(const struct route *route, sqlite3_index_info *info, int i)
{
    return route->source->statement->outline.has_collate &&
           (i >= LISTS_TOLD_MAX || sqlite3_vtab_in(info, i, -1));
}

static bool can_take(const struct route *route, sqlite3_index_info *info, int i)
{
    int op = info->aConstraint[i].op;

    if (may_hide_collation(route, info, i))
        return false;
    return op == SQLITE_INDEX_CONSTRAINT_GLOB ||
           ((op == SQLITE_INDEX_CONSTRAINT_EQ || is_bound(op)) &&
            strcasecmp(sqlite3_vtab_collation(info, i), "BINARY") == 0);
}

static int take_term(struct route *route, sqlite3_index_info *info, int i)
{
    struct term *term = &route->terms[route->term_count++];
    sqlite3_value *constant;

    *term = (struct term){info->aConstraint[i].iColumn, info->aConstraint[i].op};
    info->aConstraintUsage[i].argvIndex = (int)route->term_count;
    term->is_constant = sqlite3_vtab_rhs_value(info, i, &constant) == SQLITE_OK;
    if (!term->is_constant)
        return 0;

    int rc = value_read(constant, &term->constant);
    return rc < 0 ? rc : arena_keep(&route->source->statement->arena, &term->constant.bytes);
}

static size_t count_in(sqlite3_index_info *info, int op)
{
    sqlite3_value *count;

    for (int i = 0; i < info->nConstraint; i++) {
        if (info->aConstraint[i].op == op && sqlite3_vtab_rhs_value(info, i, &count) == SQLITE_OK)
            return (size_t)MIN(MAX(sqlite3_value_int64(count), 0), INT32_MAX);
    }
    return 0;
}

static int take_constraints(struct route *route, sqlite3_index_info *info)
{
    int rc = 0;

    for (int i = 0; i < info->nConstraint && rc == 0; i++) {
        int column = info->aConstraint[i].iColumn;

        if (!info->aConstraint[i].usable || !rejects_null(info->aConstraint[i].op) || column < 0 ||
            (size_t)column > route->source->declared_count)
            continue;
        route->needs_cells |= column > 0;
        if (route->term_count < TERMS_MAX && can_take(route, info, i))
            rc = take_term(route, info, i);
    }
    return rc;
}

static void estimate(const struct route *route, sqlite3_index_info *info)
{
    double read = TABLE_ROWS;
    double yielded = TABLE_ROWS;

    for (const struct term *term = route->terms; term < route->terms + route->term_count; term++) {
        bool is_equality = term->op == SQLITE_INDEX_CONSTRAINT_EQ;
        bool is_ordered =
            term->column == 0 ||
            source_is_indexed(route->source, route->source->declared[term->column - 1]->name);

        yielded /= is_equality ? 1000 : 4;
        if (is_equality && term->column == 0)
            read = 1;
        else if (is_equality && (is_ordered || !term->is_constant))
            read = MIN(read, is_ordered ? 30 : 300);
        else
            read *= is_ordered ? 0.125 : 0.95;
    }
    info->estimatedCost = read + 1;
    info->estimatedRows = (sqlite3_int64)MAX(MIN(yielded, read), 1);
}

int route_choose(struct source *source, sqlite3_index_info *info)
{
    static char tag[] = ROUTE_TAG;
    struct statement *statement = source->statement;
    int rc = source_permit_read(source);

    if (rc < 0)
        return rc;

    struct route *route = arena_alloc(&statement->arena, sizeof(*route));
    struct route **routes = route ? mem_grow(statement->routes, &statement->route_capacity,
                                             statement->route_count + 1, sizeof(struct route *))
                                  : NULL;
    if (!routes)
        return -ENOMEM;
    statement->routes = routes;
    info->idxNum = (int)statement->route_count;
    info->idxStr = tag;
    routes[statement->route_count++] = route;

    *route = (struct route){source, .used = info->colUsed};
    info->orderByConsumed = info->nOrderBy > 0 && info->aOrderBy[0].iColumn == 0;
    route->reverse = info->orderByConsumed && info->aOrderBy[0].desc;
    if (info->orderByConsumed || info->nOrderBy == 0)
        route->limit = count_in(info, SQLITE_INDEX_CONSTRAINT_LIMIT);
    if (route->limit)
        route->limit += count_in(info, SQLITE_INDEX_CONSTRAINT_OFFSET);
    rc = take_constraints(route, info);
    estimate(route, info);
    return rc;
}

/*
 * SQLite has one bit for all columns from the 64th on, and in an UPDATE it sets every bit. What the
 * authorizer heard is exact, but for the columns that a join is on by name.
 */
static bool uses_column(const struct route *route, size_t column)
{
    const struct outline *outline = &route->source->statement->outline;
    const struct field *field = route->source->declared[column - 1];

    return (route->used >> MIN(column, 63) & 1) &&
           (field->is_read || field->name->is_bare || outline->is_natural);
}

static int choose_columns(struct route *route)
{
    struct source *source = route->source;
    struct arena *arena = &source->statement->arena;
    size_t count = source->declared_count + 1;

    route->columns = arena_alloc(arena, count * sizeof(*route->columns));
    route->slots = route->columns ? arena_alloc(arena, count * sizeof(*route->slots)) : NULL;
    if (!route->slots)
        return -ENOMEM;
    route->slots[0] = -1;
    for (size_t column = 1; column < count; column++) {
        const struct name *name = source->declared[column - 1]->name;

        route->slots[column] = uses_column(route, column) ? (int)route->column_count : -1;
        if (route->slots[column] >= 0)
            route->columns[route->column_count++] = (struct column){name->family, name->qualifier};
    }
    return 0;
}

static bool shows_every_column(const struct route *route)
{
    const struct source *source = route->source;

    for (size_t i = 0; i < source->declared_count; i++) {
        if (!source->declared[i]->is_hidden && route->slots[i + 1] < 0)
            return false;
    }
    return source->is_starred;
}

static int observe(void *arg, const struct cell *cell)
{
    struct source *source = arg;
    int rc = source_note(source, cell->family, cell->qualifier);

    source->statement->rehearsal.has_news |= rc > 0;
    return MIN(rc, 0);
}

int route_reading(struct route *route, const struct value *operands, struct pushdown *pushdown,
                  struct reading *reading)
{
    struct source *source = route->source;
    int rc = route->slots ? 0 : choose_columns(route);

    if (rc < 0 || (rc = pushdown_make(pushdown, route, operands)) < 0)
        return rc;
    *reading = (struct reading){
        .store = source->statement->store,
        .query = source_query(source),
        .wanted = route->columns,
        .wanted_count = route->column_count,
        .reads_all = shows_every_column(route),
        .needs_cells = route->needs_cells,
    };
    reading->query.rows = pushdown->rows;
    reading->query.predicates = pushdown->predicates;
    reading->query.predicate_count = pushdown->predicate_count;
    reading->query.reverse = route->reverse;
    reading->query.has_limit = pushdown->is_impossible;
    reading->query.expected_rows = route->limit ? route->limit + 1 : 0;
    if (source->statement->rehearsal.is_on && source->is_starred && !source->is_surveyed) {
        reading->reads_all = true;
        reading->observe = observe;
        reading->arg = source;
    }
    return 0;
}

int route_repeated_term(const struct route *route)
{
    for (size_t i = 0; i < route->term_count && !route->reverse; i++) {
        if (route->terms[i].op == SQLITE_INDEX_CONSTRAINT_EQ && !route->terms[i].is_constant)
            return (int)i;
    }
    return -1;
}

static int build_lookaside(struct route *route, const struct term *repeated)
{
    struct value constants[TERMS_MAX] = {0};
    struct pushdown pushdown = {0};
    struct reading reading;

    for (size_t i = 0; i < route->term_count; i++)
        constants[i] = route->terms[i].constant;

    int rc = route_reading(route, constants, &pushdown, &reading);
    if (rc == 0 && reading.observe) {
        rc = source_survey(route->source);
        route->source->statement->rehearsal.has_news = true;
        reading.observe = NULL;
    }
    if (rc == 0)
        rc = lookaside_build(&reading, route->slots[repeated->column], &route->lookaside);
    pushdown_release(&pushdown);
    return rc;
}

int route_open(struct route *route, const struct value *operands, struct pushdown *pushdown,
               struct row_stream **rows)
{
    int repeated = route_repeated_term(route);
    struct reading reading;

    if (!route->lookaside) {
        int rc = route_reading(route, operands, pushdown, &reading);

        if (rc < 0)
            return rc;
        if (pushdown->is_quick || pushdown->is_impossible)
            return merger_open(&reading, rows);
        if (route->scans++ < SCANS_BEFORE_LOOKASIDE && !reading.observe &&
            (route->limit == 0 || route->limit >= SHORT_SCAN_ROWS))
            return ahead_open(&reading, rows);
        if (route->scans <= SCANS_BEFORE_LOOKASIDE || repeated < 0)
            return merger_open(&reading, rows);
        rc = build_lookaside(route, &route->terms[repeated]);
        if (rc < 0)
            return rc;
    }
    return lookaside_open(route->lookaside, value_hash(&operands[repeated]), rows);
}

void routes_reset(struct statement *statement)
{
    for (size_t i = 0; i < statement->route_count; i++) {
        lookaside_free(statement->routes[i]->lookaside);
        statement->routes[i]->lookaside = NULL;
        statement->routes[i]->scans = 0;
    }
}
