/* One family's part in a scan: the wanted versions of its wanted columns, a row at a time. */
#pragma once

#include "engine/local/read/get.h"
#include "engine/local/scan/raw_rows.h"
#include "engine/local/scan/select.h"
#include "engine/model/column_set.h"

/* It points into itself, so it must not be moved. Zeroed can be released. */
struct family_scan {
    const struct scan *scan;
    size_t family_at;
    struct slice name;
    struct column_set wanted;
    bool wants_all; /* of the family's columns */

    /* In the current region. */
    struct family_place place;
    struct read_context *reads;
    struct merge_iterator sources;
    struct column_reader column;
    struct memstore *active;
    struct slice stem; /* of the current row */
    bool in_column;
    bool column_showed;
    uint64_t dead_keys; /* passed without finding a version */
    uint64_t steps;
    struct buf target;
    struct raw_rows raw;
};

/* False if the scan wants nothing of this family. It borrows `columns`, which are the scan's. */
bool family_scan_init(struct family_scan *family, const struct scan *scan,
                      struct column_set columns, const struct schema *schema, size_t family_at);

/* Starts on a region. The caller then positions `sources`. */
int family_scan_open(struct family_scan *family, const struct family_place *place,
                     struct read_context *reads, const struct source_filter *selection);

/* Starts on a row, if `sources` is at it. `stem` must last until the row is left. */
int family_scan_enter_row(struct family_scan *family, struct slice stem);

/* 1 with the row's next cell, all but its `row`; or 0 with `sources` past the row. */
int family_scan_next(struct family_scan *family, struct buf *value_space, struct cell *cell);

/* Moves `sources` past the column whose cell was last returned. */
static inline int family_scan_leave_column(struct family_scan *family)
{
    family->in_column = false;
    return history_skip_column(&family->column.history);
}

/* These two are for `sources` at a column of the row. The second is as column_read_plain(). */
bool family_scan_wants_column(struct family_scan *family);
int family_scan_read_plain(struct family_scan *family, struct buf *value_space, struct cell *cell);

/* Moves `sources` past the row. */
int family_scan_leave_row(struct family_scan *family, struct slice stem);

/* Leaves the region. Returns true if its memstore has now cost scans more than a flush would. */
bool family_scan_close(struct family_scan *family);

/* It touches none of the table, which may be gone. */
void family_scan_release(struct family_scan *family);
