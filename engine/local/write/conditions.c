#include "engine/local/read/cursor.h"
#include "engine/local/read/lookup.h"
#include "engine/local/write/admit.h"

/* These return whether the condition holds. */

static int row_width_holds(struct local *local, const struct condition *condition)
{
    struct scan scan = {
        .table = condition->table,
        .rows.start = condition->row,
        .one_row = true,
        .sizes_only = true,
    };
    struct cursor *cursor;
    struct cell cell;
    int64_t width = 0;
    int rc = catalog_scan(local->catalog, &local->writer.moment, &scan, &local->scheduler, &cursor);

    if (rc < 0)
        return rc;
    while (width <= condition->number && (rc = cursor_next(cursor, &cell)) > 0)
        width++;
    cursor_close(cursor);
    return rc < 0 ? rc : width == condition->number;
}

static int column_holds(struct local *local, const struct condition *condition)
{
    struct get get = {
        .table = condition->table,
        .row = condition->row,
        .family = condition->family,
        .qualifier = condition->qualifier,
        .size_only = condition->kind != CONDITION_VALUE,
    };
    struct cell cell;
    int rc = catalog_get(local->catalog, &local->writer.moment, &get, &cell, &local->writer.value);

    if (rc <= 0)
        return rc < 0 ? rc : condition->kind == CONDITION_NO_COLUMN;
    if (condition->kind == CONDITION_VALUE)
        return slice_equal(cell.value, condition->value);
    return condition->kind == CONDITION_VERSION && cell.version == condition->number;
}

int check_conditions(struct local *local, const struct batch *batch)
{
    for (size_t i = 0; i < batch->condition_count; i++) {
        const struct condition *condition = &batch->conditions[i];
        int rc = condition->kind == CONDITION_ROW_WIDTH ? row_width_holds(local, condition)
                                                        : column_holds(local, condition);

        if (rc < 0)
            return rc;
        if (rc == 0)
            return fail(ECANCELED, "the row %.*s is not as the transaction requires",
                        SLICE_ARG(condition->row));
    }
    return 0;
}
