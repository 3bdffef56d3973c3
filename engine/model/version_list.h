/* The list that a CONDITION_VERSIONS compares. */
#pragma once

#include "engine/base/buf.h"
#include "engine/model/batch.h"
#include "engine/model/scan.h"

/* The scan that finds the condition's versions. It points to `column`. */
static inline struct scan version_list_scan(const struct condition *condition,
                                            struct column *column)
{
    *column = (struct column){condition->family, condition->qualifier, COLUMN_EXACT};
    return (struct scan){
        .table = condition->table,
        .rows.start = condition->row,
        .one_row = true,
        .columns = column,
        .column_count = 1,
        .versions.before = version_bound_after(condition->number),
        .max_versions = ALL_VERSIONS,
        .sizes_only = true,
    };
}

/* Sets `list` from that scan's cursor, and closes the cursor. */
static inline int version_list_read(struct cursor *cursor, struct buf *list)
{
    struct cell cell;
    int rc;

    buf_clear(list);
    while ((rc = cursor_next(cursor, &cell)) > 0)
        buf_add(list, &cell.version, sizeof(cell.version));
    cursor_close(cursor);
    return rc < 0 ? rc : buf_status(list);
}
