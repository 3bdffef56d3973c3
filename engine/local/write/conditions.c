#include "engine/local/write/conditions.h"

#include "engine/local/read/get.h"
#include "engine/local/scan/cursor.h"
#include "engine/model/version_list.h"

enum {
    QUICK_CONDITIONS = 256
};

/* These return whether the condition holds. */

static int row_width_holds(struct batch_writer *writer, struct table *table,
                           const struct condition *condition)
{
    struct scan row = {.rows.start = condition->row, .one_row = true};

    read_context_end(&writer->reads); /* the scan may need the version maps */

    int64_t width = table_count_cells(writer->local, table, &writer->reads.read_view, row,
                                      condition->number + 1);
    return width < 0 ? (int)width : width == condition->number;
}

static int versions_hold(struct batch_writer *writer, struct table *table,
                         const struct condition *condition)
{
    struct column column;
    struct scan scan = version_list_scan(condition, &column);
    struct cursor *cursor = NULL;

    read_context_end(&writer->reads);

    int rc = table_scan(writer->local, table, &writer->reads.read_view, &scan, &cursor);
    if (cursor)
        rc = version_list_read(cursor, &writer->value);
    return rc < 0 ? rc : slice_equal(buf_slice(&writer->value), condition->value);
}

static int column_holds(struct batch_writer *writer, struct table *table,
                        const struct condition *condition)
{
    struct get get = {
        .table = condition->table,
        .row = condition->row,
        .family = condition->family,
        .qualifier = condition->qualifier,
        .size_only = condition->kind != CONDITION_VALUE,
    };
    struct cell cell;
    int rc = table_get(table, &writer->reads, &get, &cell, &writer->value);

    if (rc <= 0)
        return rc < 0 ? rc : condition->kind == CONDITION_NO_COLUMN;
    if (condition->checks_deadline && cell.deadline_ms != condition->deadline_ms)
        return 0;
    if (condition->idle_since && !cell_is_idle(&cell, condition->idle_since))
        return 0;
    if (condition->kind == CONDITION_VALUE)
        return slice_equal(cell.value, condition->value);
    return condition->kind == CONDITION_VERSION && cell.version == condition->number;
}

static int holds(struct batch_writer *writer, struct table *table,
                 const struct condition *condition)
{
    if (condition->kind == CONDITION_ROW_WIDTH)
        return row_width_holds(writer, table, condition);
    return condition->kind == CONDITION_VERSIONS ? versions_hold(writer, table, condition)
                                                 : column_holds(writer, table, condition);
}

/* A scan may have to pass any number of deleted columns or versions. */
static bool are_quick(const struct batch *batch)
{
    bool is_quick = batch->condition_count <= QUICK_CONDITIONS;

    for (size_t i = 0; i < batch->condition_count && is_quick; i++)
        is_quick = batch->conditions[i].kind != CONDITION_ROW_WIDTH &&
                   batch->conditions[i].kind != CONDITION_VERSIONS;
    return is_quick;
}

int check_conditions(struct batch_writer *writer, const struct catalog *catalog,
                     const struct batch *batch)
{
    if (writer->reads.mode == READ_UNDER_LOCK && !are_quick(batch))
        return -EWOULDBLOCK;

    for (size_t i = 0; i < batch->condition_count; i++) {
        const struct condition *condition = &batch->conditions[i];
        struct table *table = catalog_find_id(catalog, condition->table);

        if (!table)
            return fail_table_gone();

        int rc = holds(writer, table, condition);
        if (rc < 0)
            return rc;
        if (rc == 0)
            return fail(ECANCELED, "the row %.*s is not as the transaction requires",
                        SLICE_ARG(condition->row));
    }
    return 0;
}
