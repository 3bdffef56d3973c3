#include "serve/data/row_reader.h"

#include "serve/tables/table.h"

enum {
    ROWS_BEFORE_SEEK = 16, /* stepping over this many costs about as much as a new cursor */
    ROWS_PER_CLOCK_CHECK = 64,
};

/* Opening. */

int check_family(const struct schema *schema, struct slice family)
{
    if (schema ? schema->auto_families || schema_family_index(schema, family) >= 0
               : slice_is(family, "info") || slice_is(family, "table") ||
                     slice_is(family, "rep_barrier"))
        return 0;
    return fail(E_NO_SUCH_FAMILY, "Column family %.*s does not exist in table %s",
                SLICE_ARG(family), schema ? schema->name : META_TABLE);
}

static int choose_columns(struct row_reader *reader, struct arena *arena,
                          const struct schema *schema)
{
    const struct read_request *request = &reader->request;
    bool names_columns = false;
    size_t count = 0;

    for (size_t i = 0; i < request->column_count; i++)
        count += MAX(request->columns[i]->n_qualifiers, 1);
    if (count == 0)
        return 0;

    struct column *next = arena_alloc(arena, count * sizeof(*next));
    if (!next)
        return -ENOMEM;
    reader->scan.columns = next;
    reader->scan.column_count = count;
    for (size_t i = 0; i < request->column_count; i++) {
        const Pb__Column *wanted = request->columns[i];
        struct slice family = pb_slice(wanted->family);
        int rc = check_family(schema, family);

        if (rc < 0)
            return rc;
        names_columns |= wanted->n_qualifiers > 0;
        if (wanted->n_qualifiers == 0)
            *next++ = (struct column){family, .match = COLUMN_PREFIX};
        for (size_t j = 0; j < wanted->n_qualifiers; j++)
            *next++ = (struct column){family, pb_slice(wanted->qualifiers[j])};
    }
    return request->is_raw && names_columns
               ? fail(E_DO_NOT_RETRY, "Cannot specify any column for a raw scan")
               : 0;
}

/* Clients say "no end" with the highest timestamp. */
static bool has_end(const Pb__TimeRange *range)
{
    return range->to < VERSION_MAX;
}

bool versions_of_time_range(const Pb__TimeRange *range, struct version_range *versions)
{
    if (!range)
        return true;
    if (range->from >= range->to || range->from > VERSION_MAX)
        return false;

    *versions =
        (struct version_range){(int64_t)range->from, has_end(range) ? (int64_t)range->to : 0,
                               .sees_deleted = has_end(range)};
    return true;
}

/* A filter sees every version, and `max_versions` counts those that it keeps. */
static void choose_versions(struct row_reader *reader, bool is_meta)
{
    const struct read_request *request = &reader->request;
    bool store_takes_range = !is_meta && !request->is_raw && request->family_range_count == 0 &&
                             versions_of_time_range(request->time_range, &reader->scan.versions);
    bool store_counts = store_takes_range && !request->filter && request->max_versions > 0;

    reader->scan.is_raw = request->is_raw;
    reader->scan.max_versions = store_counts ? request->max_versions : ALL_VERSIONS;
    reader->is_plain =
        store_counts && request->family_offset == 0 && request->family_limit == UINT32_MAX;
}

static int choose_rows(struct row_reader *reader, struct arena *arena)
{
    const struct row_bounds *bounds = &reader->request.bounds;
    bool reversed = bounds->reversed;
    struct key_range rows = {reversed ? bounds->stop : bounds->start,
                             reversed ? bounds->start : bounds->stop};
    int rc = 0;

    if (reader->request.is_one_row) {
        reader->scan.rows.start = bounds->start;
        reader->scan.one_row = true;
        return 0;
    }
    if (rows.start.len && !(reversed ? bounds->includes_stop : bounds->includes_start))
        rc = key_after(arena, &rows.start);
    if (rc == 0 && rows.stop.len && (reversed ? bounds->includes_start : bounds->includes_stop))
        rc = key_after(arena, &rows.stop);
    reader->scan.rows = key_range_intersect(rows, reader->request.region);
    reader->scan.reverse = reversed;
    return rc;
}

static int open_cursor(struct row_reader *reader)
{
    cursor_close(reader->cursor);
    reader->cursor = NULL;
    reader->has_cell = false;
    reader->is_done = !reader->scan.one_row && key_range_is_empty(reader->scan.rows);
    return reader->is_done ? 0 : store_scan(reader->store, &reader->scan, &reader->cursor);
}

static const Pb__TimeRange *time_range_of(const struct read_request *request, struct slice family)
{
    for (size_t i = 0; i < request->family_range_count; i++) {
        if (slice_equal(pb_slice(request->family_ranges[i]->family), family))
            return request->family_ranges[i]->range;
    }
    return request->time_range;
}

/* With a time range for each family, the store still sees past deletes from only one time on. */
static int choose_kept_deletes(struct row_reader *reader, const struct schema *schema)
{
    struct version_range *versions = &reader->scan.versions;
    bool is_chosen = false;

    for (size_t i = 0; reader->request.family_range_count && i < schema->family_count; i++) {
        struct slice family = slice_str(schema->families[i].name);
        bool is_read = reader->scan.column_count == 0;
        struct version_range own = {0};

        for (size_t j = 0; j < reader->scan.column_count; j++)
            is_read |= slice_equal(reader->scan.columns[j].family, family);
        if (!is_read || !schema->families[i].retention.keep_deleted_ms ||
            !versions_of_time_range(time_range_of(&reader->request, family), &own))
            continue;
        if (is_chosen && versions->deleted_from_ms != own.before)
            return fail(E_DO_NOT_RETRY, "rowfs cannot read families with KEEP_DELETED_CELLS up to "
                                        "different times at once; read each by itself");
        is_chosen = true;
        versions->sees_deleted = own.sees_deleted;
        versions->deleted_from_ms = own.before;
    }
    return 0;
}

int row_reader_open(struct row_reader *reader, struct rpc_call *call, struct arena *arena,
                    const struct schema *schema, const struct read_request *request)
{
    *reader = (struct row_reader){*request, call->session->store, .shows_ttls = call->shows_ttls};
    choose_versions(reader, !schema);

    int rc = choose_columns(reader, arena, schema);
    if (rc == 0 && schema && !request->is_raw)
        rc = choose_kept_deletes(reader, schema);
    if (rc == 0 && request->filter)
        rc = stock_filter_new(arena, request->filter, request->bounds.reversed, &reader->filter);
    if (rc < 0)
        return rc;
    if (!schema)
        return meta_scan(call, &request->bounds, reader->scan.columns, reader->scan.column_count,
                         &reader->cursor);

    /* A seek opens a new cursor, which must see the same state. */
    if (reader->filter && !request->is_one_row)
        rc = store_read_view_of(reader->store, schema->id, &reader->own_view);
    reader->scan.table = schema->id;
    reader->scan.read_view = reader->own_view ? reader->own_view : request->read_view;
    if (rc == 0)
        rc = choose_rows(reader, arena);
    return rc < 0 ? rc : open_cursor(reader);
}

void row_reader_close(struct row_reader *reader)
{
    cursor_close(reader->cursor);
    if (reader->own_view)
        store_read_view_end(reader->store, reader->own_view);
    stock_filter_release(reader->filter);
    buf_release(&reader->row);
    buf_release(&reader->sought_row);
    buf_release(&reader->bound);
    buf_release(&reader->family.name);
    buf_release(&reader->family.qualifier);
    buf_release(&reader->family.hint_qualifier);
}

/* Moving. */

/* 1 if there is a next cell. */
static int peek(struct row_reader *reader)
{
    if (reader->has_cell || reader->is_done)
        return !reader->is_done;

    int rc = cursor_next(reader->cursor, &reader->cell);
    reader->has_cell = rc > 0;
    reader->is_done = rc == 0;
    return rc;
}

static int peek_in_row(struct row_reader *reader)
{
    int rc = peek(reader);

    return rc > 0 ? slice_equal(reader->cell.row, buf_slice(&reader->row)) : rc;
}

static void skip_row(struct row_reader *reader)
{
    cursor_skip_row(reader->cursor);
    reader->has_cell = false;
}

static bool comes_before(const struct row_reader *reader, struct slice a, struct slice b)
{
    return reader->request.bounds.reversed ? slice_compare(a, b) > 0 : slice_compare(a, b) < 0;
}

static int reopen_at(struct row_reader *reader, struct slice row)
{
    cursor_close(reader->cursor); /* it may point into `bound` */
    reader->cursor = NULL;
    buf_set(&reader->bound, row);
    if (reader->scan.reverse)
        buf_add_byte(&reader->bound, '\0');
    if (reader->bound.failed)
        return buf_status(&reader->bound);
    *(reader->scan.reverse ? &reader->scan.rows.stop : &reader->scan.rows.start) =
        buf_slice(&reader->bound);
    return open_cursor(reader);
}

static int seek_row(struct row_reader *reader)
{
    struct slice sought = buf_slice(&reader->sought_row);
    int rc;

    reader->is_seeking = false;
    for (int steps = 0; (rc = peek(reader)) > 0; steps++) {
        if (!comes_before(reader, reader->cell.row, sought))
            return 0;
        if (steps == ROWS_BEFORE_SEEK && reader->own_view)
            return reopen_at(reader, sought);
        skip_row(reader);
    }
    return rc;
}

/* Choosing cells. */

bool row_reader_filter_is_done(struct row_reader *reader)
{
    return reader->filter && filter_is_done(reader->filter);
}

static int track_column(struct row_reader *reader, const struct cell *cell)
{
    struct family_progress *family = &reader->family;

    if (!slice_equal(cell->family, buf_slice(&family->name))) {
        family->time_range = time_range_of(&reader->request, cell->family);
        family->has_column = family->is_done = family->has_hint = false;
        family->cells = 0;
        if (buf_set(&family->name, cell->family) < 0)
            return -ENOMEM;
    }
    if (family->has_column && slice_equal(cell->qualifier, buf_slice(&family->qualifier)))
        return 0;
    family->has_column = true;
    family->is_column_done = false;
    family->versions = 0;
    return buf_set(&family->qualifier, cell->qualifier);
}

static bool is_passed_over(const struct family_progress *family, const struct cell *cell)
{
    const Pb__TimeRange *range = family->time_range;

    if (family->is_done || family->is_column_done)
        return true;
    if (range && ((uint64_t)cell->version < range->from ||
                  (has_end(range) && (uint64_t)cell->version >= range->to)))
        return true;
    if (!family->has_hint)
        return false;

    int order = slice_compare(cell->qualifier, buf_slice(&family->hint_qualifier));
    return order < 0 || (order == 0 && cell->version > family->hint_version);
}

/* A hint that does not lead forward moves on by one cell; in reverse, so does any within the row.
 */
static int follow_hint(struct row_reader *reader, const struct cell *cell)
{
    struct family_progress *family = &reader->family;
    struct cell key;
    int rc = filter_hint(reader->filter, cell, &key);

    if (rc <= 0)
        return rc;
    if (!slice_equal(key.row, cell->row)) {
        reader->is_seeking = comes_before(reader, cell->row, key.row);
        return buf_set(&reader->sought_row, key.row);
    }
    if (reader->request.bounds.reversed)
        return 0;
    family->is_done = slice_compare(key.family, cell->family) > 0;
    family->has_hint = slice_equal(key.family, cell->family);
    family->hint_version = key.version;
    return buf_set(&family->hint_qualifier, key.qualifier);
}

/* These two return whether the cell is kept. */

static int ask_filter(struct row_reader *reader, const struct cell *cell)
{
    int code = task_is_interrupted() ? task_check() : filter_cell(reader->filter, cell);

    if (code < 0)
        return code;
    if (code == FILTER_SEEK_TO_HINT)
        return follow_hint(reader, cell);
    reader->family.is_column_done =
        code == FILTER_NEXT_COLUMN || code == FILTER_INCLUDE_AND_NEXT_COLUMN;
    reader->family.is_done = code == FILTER_NEXT_ROW || code == FILTER_INCLUDE_AND_NEXT_ROW;
    return code <= FILTER_INCLUDE_AND_NEXT_ROW;
}

static int choose_cell(struct row_reader *reader, struct cell *cell)
{
    const struct read_request *request = &reader->request;
    struct family_progress *family = &reader->family;
    struct stock_filter *filter = reader->filter;
    int rc = track_column(reader, cell);

    if (rc < 0 || is_passed_over(family, cell) || row_reader_filter_is_done(reader))
        return rc;
    if (filter && (rc = ask_filter(reader, cell)) <= 0)
        return rc;

    /* HBase counts markers as versions only behind a filter. */
    family->versions += filter || cell->marker == MARKER_NONE;
    if (family->versions > request->max_versions) {
        family->is_column_done = true;
        return 0;
    }
    if (filter)
        filter_transform(filter, cell);
    family->is_done |= ++family->cells >= (uint64_t)request->family_offset + request->family_limit;
    return family->cells > request->family_offset && request->family_limit &&
           !reader->is_row_dropped;
}

/* Rows. */

static void end_row(struct row_reader *reader)
{
    reader->is_in_row = false;
    reader->rows_scanned++;
    reader->is_done |= row_reader_filter_is_done(reader);
    if (reader->filter)
        filter_reset(reader->filter);
}

/* Enters the next row, unless there is none or the filter drops it. */
static int begin_row(struct row_reader *reader)
{
    struct stock_filter *filter = reader->filter;
    int rc = reader->is_seeking ? seek_row(reader) : 0;

    if (rc < 0 || (rc = peek(reader)) <= 0)
        return rc;
    rc = buf_set(&reader->row, reader->cell.row);
    if (rc == 0 && row_reader_filter_is_done(reader))
        rc = 1;
    else if (rc == 0 && filter)
        rc = filter_row_key(filter, reader->cell.row);

    /* HBase steps through a dropped row when it reads forwards, and seeks past it in reverse. */
    reader->is_row_dropped = rc > 0;
    if (rc > 0 && (reader->scan.reverse || !filter->watches_every_cell)) {
        reader->rows_filtered++;
        skip_row(reader);
        end_row(reader);
        return 0;
    }
    buf_clear(&reader->family.name);
    reader->is_in_row = true;
    return MIN(rc, 0);
}

static int gather_cells(struct row_reader *reader, const struct read_limits *limits,
                        struct buf *block, struct row_part *part)
{
    bool needs_whole_row = reader->filter && reader->filter->has_filter_row;
    size_t cells_max = limits->cells ? limits->cells : SIZE_MAX;
    size_t bytes_max = limits->block_bytes && !needs_whole_row ? limits->block_bytes : SIZE_MAX;
    int rc = 0;

    while (!reader->is_seeking && (rc = peek_in_row(reader)) > 0) {
        if (part->cells >= cells_max || (part->cells && block->len >= bytes_max)) {
            part->is_partial = true;
            return needs_whole_row
                       ? fail(E_INCOMPATIBLE_FILTER, "the filter needs whole rows, so "
                                                     "the scan cannot have a batch size")
                       : 0;
        }
        reader->has_cell = false;
        rc = reader->is_plain ? 1 : choose_cell(reader, &reader->cell);
        if (rc > 0) {
            rc = cell_block_add(block, &reader->cell, reader->shows_ttls);
            part->cells++;
        }
        if (rc < 0)
            return rc;
        if (block->len > REPLY_BYTES_MAX)
            return fail(E_ROW_TOO_BIG, "a reply holds at most 1 GiB; scan with partial results");
    }
    return rc;
}

/* Lets the filter remove some of the cells that the block has from `start` on. */
static int filter_row_cells(struct stock_filter *filter, struct buf *block, size_t start,
                            size_t *count)
{
    struct kept_cells kept = {mem_array(MAX(*count, 1), sizeof(*kept.items))};
    struct slice rest = slice_tail(buf_slice(block), start);
    struct buf rebuilt = {0};
    int rc = 0;

    if (!kept.items)
        return -ENOMEM;
    for (struct wire_cell cell; rest.len && cell_block_take(&rest, &cell) == 0;)
        kept.items[kept.count++] = (struct cell){cell.row,
                                                 cell.family,
                                                 cell.qualifier,
                                                 cell.value,
                                                 cell.value.len,
                                                 cell.timestamp,
                                                 .deadline_ms = cell.deadline_ms,
                                                 .marker = marker_of_key_type(cell.type)};
    filter->ops->row_cells(filter, &kept);
    if (kept.count != *count) {
        for (size_t i = 0; rc == 0 && i < kept.count; i++)
            rc = cell_block_add(&rebuilt, &kept.items[i], true);
        block->len = start;
        buf_add_slice(block, buf_slice(&rebuilt));
        *count = kept.count;
    }
    buf_release(&rebuilt);
    free(kept.items);
    return rc;
}

static int finish_row(struct row_reader *reader, struct buf *block, size_t start,
                      struct row_part *part)
{
    struct stock_filter *filter = reader->filter;
    int rc = 0;

    if (filter && filter->has_filter_row && filter->ops->row_cells)
        rc = filter_row_cells(filter, block, start, &part->cells);
    if (filter && part->cells && filter_drops_row(filter)) {
        block->len = start;
        part->cells = 0;
    }
    reader->rows_filtered += part->cells == 0;
    end_row(reader);
    return rc;
}

int row_reader_next(struct row_reader *reader, const struct read_limits *limits, struct buf *block,
                    struct row_part *part)
{
    bool resumes_row = reader->is_in_row;
    size_t start = block->len;

    *part = (struct row_part){0};
    for (unsigned rows = 1;; rows++) {
        int rc = reader->is_in_row ? 0 : begin_row(reader);

        if (rc == 0 && reader->is_in_row) {
            rc = gather_cells(reader, limits, block, part);
            if (rc == 0 && !part->is_partial)
                rc = finish_row(reader, block, start, part);
        }
        if (rc < 0 || part->cells || resumes_row || reader->is_done)
            return rc;
        if (rows % ROWS_PER_CLOCK_CHECK == 0) {
            task_will_block();
            if (limits->deadline_us && steady_now_us() > limits->deadline_us)
                return 0;
        }
    }
}
