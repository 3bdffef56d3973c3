/*
 * A family's rows as HBase's raw scans show them: delete markers, and every version that is still
 * stored. A delete that has no marker is shown as the marker nearest to it.
 *
 * Applying what is shown to another table must not bring a deleted version back. So such a version
 * is shown only together with a marker that covers it. Nor must it lose a version that was written
 * after a delete, so a stand-in is dated below all of those.
 */
#pragma once

#include "engine/local/read/history.h"

struct raw_cell {
    struct entry entry;
    enum marker marker;
    bool needs_cover; /* a put that was deleted */
    bool is_stand_in; /* for a delete, which may have a marker of its own */
    size_t age;       /* 0 for the newest entry of its column */
};

/* Zeroed can be released. */
struct raw_rows {
    struct history_walk *history; /* lends its source, rule and key */
    struct slice stem;

    uint64_t row_delete_sequence; /* of the newest, or 0 */
    int64_t family_covered_to;    /* by the markers shown, or -1 */
    struct version_tree family_versions;

    /* Of the current column. */
    struct raw_cell *cells;
    size_t count, capacity, next;
    struct arena values;
};

/* Starts on a row, if the source is at it. `stem` must last until the row is left. */
int raw_rows_enter(struct raw_rows *raw, struct history_walk *history, struct slice stem);

/*
 * 1 with the row's next entry, which lasts until the next call, and its key in the history's; or 0
 * with the source past the row.
 */
int raw_rows_next(struct raw_rows *raw, const struct entry **entry, enum marker *marker);

void raw_rows_release(struct raw_rows *raw);
