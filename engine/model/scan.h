/* What a read asks of a store, and the cursor that answers a scan. */
#pragma once

#include "engine/model/cell.h"

#define ALL_VERSIONS UINT32_MAX

/* A consistent view of all tables at one point in time. Each back end extends this struct. */
struct read_view {
    uint64_t sequence; /* grows with each write; 0 where the back end has no such thing */
    int64_t now_ms;    /* the time by which cells expire in this view */
};

/* One column's newest version in `versions`. */
struct get {
    uint64_t table;
    const struct read_view *read_view; /* NULL reads the latest state */
    struct slice row;
    struct slice family;
    struct slice qualifier;
    struct version_range versions;
    bool size_only;
    uint32_t skip; /* newer versions to skip; needs CAP_SKIP_VERSIONS */
};

enum column_match {
    COLUMN_EXACT,
    COLUMN_PREFIX, /* with an empty qualifier, the whole family */
};

struct column {
    struct slice family;
    struct slice qualifier;
    enum column_match match;
};

static inline bool column_matches(const struct column *column, struct slice family,
                                  struct slice qualifier)
{
    return slice_equal(column->family, family) &&
           (column->match == COLUMN_EXACT ? slice_equal(qualifier, column->qualifier)
                                          : slice_starts_with(qualifier, column->qualifier));
}

/* No columns at all means every one. */
static inline bool columns_include(const struct column *columns, size_t count, struct slice family,
                                   struct slice qualifier)
{
    for (size_t i = 0; i < count; i++) {
        if (column_matches(&columns[i], family, qualifier))
            return true;
    }
    return count == 0;
}

/* The caller wants only rows whose newest value in this column starts with `prefix`. */
struct value_hint {
    struct slice family;
    struct slice qualifier;
    struct slice prefix;
};

/* A table or one of its snapshots, at some time. */
struct table_state {
    uint64_t table;
    struct version_range versions; /* without `since` */
};

/*
 * Cells in order of row (descending if `reverse`), then always family, qualifier, and version
 * from the newest. With only `table` set, it is the newest version of every cell. The scan and all
 * that it points to must outlive its cursor.
 */
struct scan {
    uint64_t table;
    const struct read_view *read_view; /* NULL reads as of when the cursor opens */

    struct key_range rows; /* means the same in both directions */
    bool one_row;          /* only the row `rows.start`; this lets bloom filters help */
    bool reverse;

    /* With `one_row`, resumes a wide row: only columns after this one. Needs a family. */
    struct slice after_family;
    struct slice after_qualifier;

    /* For one partition of a parallel scan: bounds on the stored keys, as the store gave them. */
    struct key_range region;

    const struct column *columns; /* in any order, and may overlap; none means all */
    size_t column_count;
    struct version_range versions;
    uint32_t max_versions; /* per column; 0 means 1 */

    bool first_cell_only; /* of each row: enough to list or count rows */
    bool sizes_only;
    bool for_row_times; /* with `sizes_only`: the cells serve only to date their rows */
    bool every_row;     /* for cursor_next_batch(): also the rows that have none of `columns` */
    bool only_counts; /* likewise, with no columns: a batch may count rows that it does not list */

    /*
     * Only for the embedded engine, and not in batches: all versions and markers that are still
     * stored, of whole families. `versions` must be zeroed, and `max_versions` is ignored.
     */
    bool is_raw;

    /*
     * With CAP_HISTORY and a read view: asks instead for the rows that may differ in this other
     * state of the same table, forwards, as one cell each of which only `row` is set. There can be
     * too many, never too few.
     */
    const struct table_state *differs_from;

    /* Hints, which a back end may ignore: the caller still filters and stops by itself. */
    size_t expected_rows; /* 0 is unknown */
    const struct value_hint *hints;
    size_t hint_count;
};

/* Such a scan may give wrong sizes, and cells of unnamed families, at which any other one fails. */
static inline bool scan_is_for_rows(const struct scan *scan)
{
    return scan->sizes_only && (scan->first_cell_only || scan->for_row_times);
}

struct cursor {
    const struct cursor_ops *ops;
};

struct row_batch;

struct cursor_ops {
    int (*next)(struct cursor *cursor, struct cell *cell);
    void (*skip_row)(struct cursor *cursor);
    void (*close)(struct cursor *cursor);
    int (*next_batch)(struct cursor *cursor, struct row_batch *batch); /* optional */
    void (*set_burst)(struct cursor *cursor, bool in_burst);           /* optional */
};

/*
 * 1 with a cell whose slices last until the next call to next or close, 0 at the end, or an error
 * (EINTR if the task was interrupted), after which the cursor can only be closed.
 */
static inline int cursor_next(struct cursor *cursor, struct cell *cell)
{
    return cursor->ops->next(cursor, cell);
}

/*
 * In a burst, cursor_next() is cheaper, but the store cannot take back what the cursor holds. So
 * keep it short, and end it before waiting for a client or closing the cursor.
 */
static inline void cursor_set_burst(struct cursor *cursor, bool in_burst)
{
    if (cursor && cursor->ops->set_burst)
        cursor->ops->set_burst(cursor, in_burst);
}

/* Passes over what is left of the row of the cell last returned. */
static inline void cursor_skip_row(struct cursor *cursor)
{
    cursor->ops->skip_row(cursor);
}

static inline bool cursor_has_batches(const struct cursor *cursor)
{
    return cursor->ops->next_batch != NULL;
}

/*
 * In place of cursor_next(), for a scan of one version of the batch's columns: 1 having replaced
 * the batch's rows with some that last until the next call, or 0 at the end. After an error the
 * batch has the whole rows that came before it.
 */
static inline int cursor_next_batch(struct cursor *cursor, struct row_batch *batch)
{
    return cursor->ops->next_batch(cursor, batch);
}

static inline void cursor_close(struct cursor *cursor)
{
    if (cursor)
        cursor->ops->close(cursor);
}
