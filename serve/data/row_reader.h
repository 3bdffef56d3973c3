/* Reads rows as a region server does: through versions, a filter and limits, into a cell block. */
#pragma once

#include "serve/data/results.h"
#include "serve/filter/filter.h"
#include "serve/tables/meta.h"

/* What a get, a scan and a condition have in common. All it points to must outlive the reader. */
struct read_request {
    struct row_bounds bounds;
    bool is_one_row;                   /* only `bounds.start` */
    struct key_range region;           /* for a scan */
    const struct read_view *read_view; /* may be NULL */

    Pb__Column **columns;
    size_t column_count;
    const Pb__TimeRange *time_range;
    Pb__FamilyTimeRange **family_ranges;
    size_t family_range_count;
    uint32_t max_versions;
    const Pb__Filter *filter;
    uint32_t family_offset,
        family_limit; /* cells of each family in a row; UINT32_MAX is no limit */
    bool is_raw;
};

static inline bool asks_for_raw(Pb__NamedBytes *const *attributes, size_t count)
{
    struct slice raw = pb_attribute(attributes, count, "_raw_");

    return raw.len && raw.data[0];
}

/* The fields that the messages Get and Scan share. */
#define READ_REQUEST_OF(message)                                                                   \
    ((struct read_request){                                                                        \
        .columns = (message)->columns,                                                             \
        .column_count = (message)->n_columns,                                                      \
        .time_range = (message)->time_range,                                                       \
        .family_ranges = (message)->family_time_ranges,                                            \
        .family_range_count = (message)->n_family_time_ranges,                                     \
        .max_versions = (message)->max_versions,                                                   \
        .filter = (message)->filter,                                                               \
        .family_offset = (message)->family_offset,                                                 \
        .family_limit = (message)->has_family_limit ? (message)->family_limit : UINT32_MAX,        \
        .is_raw = asks_for_raw((message)->attributes, (message)->n_attributes),                    \
    })

/* Where a read stops short. Zeroed is nowhere. */
struct read_limits {
    size_t cells;        /* in one part of a row */
    size_t block_bytes;  /* ends a part of a row once the block has this many */
    int64_t deadline_us; /* by the steady clock; gives up between rows */
};

struct row_part {
    size_t cells;
    bool is_partial; /* the row may have more */
};

/* How far the filter and the limits have got in one family of the current row. */
struct family_progress {
    struct buf name, qualifier;
    const Pb__TimeRange *time_range;
    bool has_column, is_column_done, is_done;
    uint32_t versions; /* kept of this column */
    uint64_t cells;    /* kept of this family */
    bool has_hint;
    struct buf hint_qualifier;
    int64_t hint_version;
};

struct row_reader {
    struct read_request request;
    struct store *store;
    struct scan scan;
    struct cursor *cursor;
    const struct read_view *own_view;
    struct stock_filter *filter;
    bool shows_ttls;
    bool is_plain; /* the store's scan gives exactly the cells that are wanted */

    struct cell cell; /* the next one, if `has_cell` */
    bool has_cell, is_in_row, is_done;
    bool is_row_dropped; /* by its key, but the filter still watches its cells */
    struct buf row;
    struct family_progress family;
    struct buf sought_row; /* from a hint, while `is_seeking` */
    struct buf bound;      /* of the scan, after a seek */
    bool is_seeking;

    uint64_t rows_scanned, rows_filtered;
};

/* A NULL schema is hbase:meta. The arena must outlive the reader. Close it whatever the result. */
int row_reader_open(struct row_reader *reader, struct rpc_call *call, struct arena *arena,
                    const struct schema *schema, const struct read_request *request);

/*
 * Adds a row to the block, or as much as the limits allow. The part has no cells at the end, at the
 * deadline, and when the rest of a partial row turns out to be empty.
 */
int row_reader_next(struct row_reader *reader, const struct read_limits *limits, struct buf *block,
                    struct row_part *part);

/* Whether the filter wants nothing more, from any region. */
bool row_reader_filter_is_done(struct row_reader *reader);

void row_reader_close(struct row_reader *reader);

/* E_NO_SUCH_FAMILY, unless the table has the family or would add it. */
int check_family(const struct schema *schema, struct slice family);

/* False if the range is empty. NULL is all time. */
bool versions_of_time_range(const Pb__TimeRange *range, struct version_range *versions);
