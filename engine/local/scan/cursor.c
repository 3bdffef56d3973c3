/*
 * Cells always come out of a row forwards. So a reverse scan looks back only to find the row
 * before, and then reads that row as a forward scan would.
 */
#include "engine/local/scan/cursor.h"

#include "engine/base/task.h"
#include "engine/local/common/key.h"
#include "engine/local/scan/past.h"
#include "engine/local/scan/plain_rows.h"

enum {
    FAST_PATH_STEPS = 8, /* past unwanted entries; then a seek may be quicker */
    PLAIN_RUN_MIN = 4,   /* rows; a shorter run does not repay the seek that ends it */
    PLAIN_PAUSE_MAX = 256,
};

struct local_cursor {
    struct cursor cursor;
    const struct scan *scan;
    struct read_context reads;
    struct table *table;
    struct local *local;
    const struct schema *schema; /* which has the families' names */
    struct pin pin;              /* holds `table` */
    bool in_burst;               /* the pin stays entered between calls */

    struct buf start, stop;
    struct key_range keys;        /* of the whole scan */
    struct key_range region_keys; /* what is in the current region */
    size_t region_at;
    bool in_region;
    bool is_done;

    struct buf stem; /* of the current row; in reverse, of the last one until the next is found */
    struct buf row_space;
    struct slice row;
    bool in_row;
    bool skips_row;
    struct buf scratch;

    /* For batches. Each short run of plain rows doubles the pause before the next try. */
    struct plain_rows *plain;
    size_t plain_pause;
    size_t rows_until_plain;

    size_t family_at;
    size_t family_count;
    struct family_scan families[]; /* followed by the space of the scan's column_set */
};

static struct local_cursor *self_of(struct cursor *cursor)
{
    return container_of(cursor, struct local_cursor, cursor);
}

static void close_region(struct local_cursor *self)
{
    for (size_t i = 0; i < self->family_count; i++) {
        if (family_scan_close(&self->families[i]))
            queue_add(&self->local->scheduler, ROLE_FLUSH, self->table);
    }
    self->in_region = false;
}

static int open_region(struct local_cursor *self)
{
    struct region_runtime *runtime = self->table->regions[self->region_at]->runtime;
    bool is_part_of_long_scan = self->scan->region.start.len || self->scan->region.stop.len;
    struct source_filter selection = {
        .keys = key_range_intersect(self->keys, runtime->keys),
        .stem = self->scan->one_row ? key_stem(self->keys.start) : SLICE(""),
        .versions = self->scan->versions,
        .options = {self->reads.read_view.sequence,
                    is_part_of_long_scan ? CACHE_IF_ROOM : CACHE_EVICT_FOR,
                    &self->table->runtime->counters},
        .is_raw = self->scan->is_raw,
    };
    int rc = 0;

    tally(&runtime->reads, 1);
    self->region_keys = selection.keys;
    self->in_region = true;
    buf_clear(&self->stem);
    for (size_t i = 0; i < self->family_count && rc == 0; i++) {
        struct family_scan *family = &self->families[i];
        struct family_place place = place_in(self->table, self->region_at, family->family_at);

        rc = family_scan_open(family, &place, &self->reads, &selection);
        if (rc == 0 && !self->scan->reverse)
            rc = iterator_seek(&family->sources.iterator, selection.keys.start);
    }
    return rc;
}

static void next_region(struct local_cursor *self)
{
    struct key_range passed = self->table->regions[self->region_at]->runtime->keys;

    close_region(self);
    if (self->scan->reverse) {
        self->is_done = slice_compare(passed.start, self->keys.start) <= 0;
        self->region_at--;
    } else {
        self->is_done = passed.stop.len == 0 || !key_range_holds(self->keys, passed.stop);
        self->region_at++;
    }
}

/* Sets `stem` from the lowest key that the families are at, or the highest: 1, or 0 if none. */
static int take_row(struct local_cursor *self)
{
    const struct slice *key = NULL;

    for (size_t i = 0; i < self->family_count; i++) {
        const struct iterator *source = &self->families[i].sources.iterator;

        if (source->valid &&
            (!key || (slice_compare(source->entry.key, *key) > 0) == self->scan->reverse))
            key = &source->entry.key;
    }
    if (!key || (self->scan->reverse ? slice_compare(*key, self->region_keys.start) < 0
                                     : self->region_keys.stop.len &&
                                           slice_compare(*key, self->region_keys.stop) >= 0))
        return 0;

    struct slice stem = key_stem(*key);
    if (stem.len < 2)
        return fail(EIO, "a store file of the table %s has a malformed key; run rowfs check",
                    self->table->schema->name);
    return buf_set(&self->stem, stem) < 0 ? -ENOMEM : 1;
}

static int find_previous_row(struct local_cursor *self)
{
    struct buf *key = &self->scratch;
    int rc = self->stem.len ? key_from_stem(key, buf_slice(&self->stem), KEY_ROW, SLICE(""))
                            : buf_set(key, self->region_keys.stop);

    for (size_t i = 0; i < self->family_count && rc == 0; i++)
        rc = iterator_seek_before(&self->families[i].sources.iterator, buf_slice(key));
    if (rc == 0)
        rc = take_row(self);
    if (rc <= 0)
        return rc;

    rc = key_from_stem(key, buf_slice(&self->stem), KEY_ROW, SLICE(""));
    for (size_t i = 0; i < self->family_count && rc == 0; i++)
        rc = iterator_seek(&self->families[i].sources.iterator, buf_slice(key));
    return rc < 0 ? rc : 1;
}

static int next_row(struct local_cursor *self)
{
    int rc = 0;

    while (rc == 0 && !self->is_done) {
        if (!self->in_region)
            rc = open_region(self);
        if (rc == 0)
            rc = self->scan->reverse ? find_previous_row(self) : take_row(self);
        if (rc == 0)
            next_region(self);
    }
    if (rc <= 0)
        return rc;

    self->in_row = true;
    self->family_at = 0;
    rc = key_stem_row(buf_slice(&self->stem), &self->row_space, &self->row);
    if (rc == 0)
        rc = family_scan_enter_row(&self->families[0], buf_slice(&self->stem));
    return rc < 0 ? rc : 1;
}

/* 1 with the current row's next cell, or 0 having left the row. */
static int next_in_row(struct local_cursor *self, struct cell *cell)
{
    struct slice stem = buf_slice(&self->stem);
    int rc = 0;

    while (rc == 0 && self->family_at < self->family_count) {
        struct family_scan *family = &self->families[self->family_at];

        if (!self->skips_row)
            rc = family_scan_next(family, &self->scratch, cell);
        else if (!self->scan->reverse && !self->scan->one_row)
            rc = family_scan_leave_row(family, stem);
        if (rc == 0 && ++self->family_at < self->family_count && !self->skips_row)
            rc = family_scan_enter_row(family + 1, stem);
    }
    if (rc == 0) {
        self->in_row = self->skips_row = false;
        self->is_done = self->scan->one_row;
    }
    return rc;
}

/* With one family, enters the row of `key`, unless it has escapes or row deletes. */
static bool slide_to_row(struct local_cursor *self, struct slice key)
{
    struct slice stop = self->region_keys.stop;
    struct slice rest = key;
    struct slice row;

    if (!slice_cut(&rest, '\0', &row) || !row.len || !rest.len || rest.data[0] != KEY_COLUMN ||
        row.len >= self->stem.capacity || (stop.len && slice_compare(key, stop) >= 0))
        return false;
    self->stem.len = row.len + 1;
    memcpy(self->stem.data, key.data, self->stem.len);
    self->row = slice_of(self->stem.data, row.len);
    self->skips_row = false;
    self->families[0].stem = buf_slice(&self->stem);
    row_deletes_clear(&self->families[0].column.row);
    return true;
}

/*
 * The fast path: 1 if the next cell is a plain put a few entries ahead. Otherwise it returns 0,
 * having skipped only what the slow path would, and the slow path continues from there.
 */
static int next_fast(struct local_cursor *self, struct cell *cell)
{
    struct family_scan *family = &self->families[self->family_at];
    struct iterator *source = &family->sources.iterator;
    bool may_slide = self->family_count == 1 && !self->scan->reverse && !self->scan->one_row;

    if (family->column.max_versions > 1 || (self->skips_row && !may_slide))
        return 0;

    int rc = family_scan_leave_column(family);
    for (int steps = 0; rc == 0 && source->valid && steps < FAST_PATH_STEPS; steps++) {
        if (!key_has_stem(source->entry.key, family->stem) &&
            !(may_slide && slide_to_row(self, source->entry.key)))
            break;
        if (!self->skips_row && (family->wants_all || family_scan_wants_column(family)))
            return family_scan_read_plain(family, &self->scratch, cell);
        rc = iterator_next(source);
    }
    return rc;
}

static int next_slow(struct local_cursor *self, struct cell *cell)
{
    int rc;

    while ((rc = self->in_row ? next_in_row(self, cell) : 0) == 0) {
        rc = next_row(self);
        if (rc <= 0)
            break;
    }
    return rc;
}

static int local_cursor_next(struct cursor *cursor, struct cell *cell)
{
    struct local_cursor *self = self_of(cursor);
    int rc = self->in_burst ? 0 : pin_enter(&self->pin);

    if (rc < 0)
        return rc;
    if (self->in_row)
        rc = next_fast(self, cell);
    if (rc == 0)
        rc = next_slow(self, cell);
    cell->row = self->row;
    self->skips_row = rc > 0 && self->scan->first_cell_only;
    if (!self->in_burst)
        pin_leave(&self->pin);
    return rc;
}

/* If the pin has been revoked, the next read says so. */
static void local_cursor_set_burst(struct cursor *cursor, bool in_burst)
{
    struct local_cursor *self = self_of(cursor);

    if (self->in_burst)
        pin_leave(&self->pin);
    self->in_burst = in_burst && pin_enter(&self->pin) == 0;
}

/* With `every_row`, any column shows that the row exists, and after that only the wanted matter. */
static void want_any_column(struct local_cursor *self, bool wants_any)
{
    for (size_t i = 0; i < self->family_count && self->scan->every_row; i++)
        self->families[i].wants_all = wants_any;
}

/* Adds the row that the cursor has entered, if it has a cell. */
static int add_merged_row(struct local_cursor *self, struct row_batch *batch)
{
    struct cell cell;

    want_any_column(self, true);

    int rc = next_in_row(self, &cell);
    want_any_column(self, false);
    if (rc <= 0)
        return rc;
    self->skips_row = batch->width == 0;
    rc = row_batch_add_row(batch, self->row);
    while (rc >= 0 && (rc = row_batch_add_cell(batch, &cell)) == 0 &&
           (rc = next_in_row(self, &cell)) > 0)
        continue;
    batch->count -= rc < 0;
    return rc;
}

static int add_plain_rows(struct local_cursor *self, struct row_batch *batch)
{
    size_t before = batch->count;
    int rc = plain_rows_read(self->plain, &self->families[0], self->region_keys.stop, batch);

    if (batch->count - before >= PLAIN_RUN_MIN)
        self->plain_pause = 0;
    else
        self->plain_pause = MIN(2 * self->plain_pause + 1, PLAIN_PAUSE_MAX);
    self->rows_until_plain = self->plain_pause + 1;
    return rc;
}

static int fill_batch(struct local_cursor *self, struct row_batch *batch)
{
    bool may_be_plain = self->family_count == 1 && !self->scan->reverse && !self->scan->one_row;
    int rc = 0;

    while (rc == 0 && !self->is_done && !row_batch_is_full(batch) &&
           !plain_rows_is_full(self->plain)) {
        if (may_be_plain && self->in_region && self->rows_until_plain == 0) {
            rc = add_plain_rows(self, batch);
        } else if ((rc = next_row(self)) > 0) {
            self->rows_until_plain -= self->rows_until_plain > 0;
            rc = add_merged_row(self, batch);
        }
    }
    return rc;
}

static int local_cursor_next_batch(struct cursor *cursor, struct row_batch *batch)
{
    struct local_cursor *self = self_of(cursor);
    int rc = 0;

    if (!self->plain && !(self->plain = mem_zalloc(sizeof(*self->plain))))
        return -ENOMEM;
    do {
        row_batch_clear(batch);
        plain_rows_clear(self->plain);
        if ((rc = task_check()) < 0 || (rc = pin_enter(&self->pin)) < 0)
            return rc;
        rc = fill_batch(self, batch);
        pin_leave(&self->pin);
    } while (rc == 0 && batch->count == 0 && !self->is_done);
    return rc < 0 ? rc : batch->count > 0;
}

static void local_cursor_skip_row(struct cursor *cursor)
{
    struct local_cursor *self = self_of(cursor);

    self->skips_row = self->in_row;
}

static void local_cursor_close(struct cursor *cursor)
{
    struct local_cursor *self = self_of(cursor);

    pin_remove(&self->pin);
    if (self->pin.count)
        close_region(self);
    for (size_t i = 0; i < self->family_count; i++)
        family_scan_release(&self->families[i]);
    if (self->plain)
        plain_rows_clear(self->plain);
    free(self->plain);
    buf_release(&self->start);
    buf_release(&self->stop);
    buf_release(&self->stem);
    buf_release(&self->row_space);
    buf_release(&self->scratch);
    if (self->pin.count)
        table_unref(self->table);
    schema_unref(self->schema);
    free(self);
}

struct pin *cursor_pin(struct cursor *cursor)
{
    return &self_of(cursor)->pin;
}

static int set_bounds(struct local_cursor *self)
{
    const struct scan *scan = self->scan;
    struct key_range rows =
        scan->one_row ? scan->rows : key_range_intersect(scan->rows, scan->region);
    int rc = rows.start.len ? key_for_row(&self->start, rows.start, KEY_ROW) : 0;

    if (rc == 0 && scan->one_row)
        rc = key_for_row(&self->stop, rows.start, KEY_ROW_END);
    else if (rc == 0 && rows.stop.len)
        rc = key_for_row(&self->stop, rows.stop, KEY_ROW);
    if (rc < 0)
        return rc;

    self->keys = (struct key_range){buf_slice(&self->start), buf_slice(&self->stop)};
    self->is_done =
        self->family_count == 0 || key_range_is_empty(self->keys) ||
        (scan->one_row && (!rows.start.len || !key_range_holds(scan->region, rows.start)));
    if (!scan->reverse)
        self->region_at = table_find_region(self->table, self->keys.start);
    else if (self->keys.stop.len)
        self->region_at = table_find_region(self->table, self->keys.stop);
    else
        self->region_at = self->table->region_count - 1;
    return 0;
}

int table_scan(struct local *local, struct table *table, const struct read_view *read_view,
               const struct scan *scan, struct cursor **cursor)
{
    static const struct cursor_ops ops = {local_cursor_next, local_cursor_skip_row,
                                          local_cursor_close, local_cursor_next_batch,
                                          local_cursor_set_burst};
    const struct schema *schema = table->schema;

    if (scan->versions.as_of_ms && table_check_past(table, read_view, scan->versions.as_of_ms) < 0)
        return -ERANGE;

    struct local_cursor *self =
        mem_alloc(sizeof(*self) + schema->family_count * sizeof(self->families[0]) +
                  scan->column_count * sizeof(void *));
    if (!self)
        return -ENOMEM;
    *self =
        (struct local_cursor){{&ops},
                              scan,
                              {&local->version_cache, READ_PLAIN, *read_view, read_view->sequence},
                              table_ref(table),
                              local,
                              schema_ref(schema),
                              {.tables = &self->table, .count = 1}};

    struct column_set columns = column_set_of(scan->columns, scan->column_count,
                                              (void *)&self->families[schema->family_count]);
    for (size_t i = 0; i < schema->family_count; i++)
        self->family_count +=
            family_scan_init(&self->families[self->family_count], scan, columns, schema, i);
    tally(scan->one_row ? &table->runtime->counters.gets : &table->runtime->counters.scans, 1);

    int rc = set_bounds(self);
    if (rc < 0)
        local_cursor_close(&self->cursor);
    else
        *cursor = &self->cursor;
    return rc;
}

int64_t table_count_cells(struct local *local, struct table *table,
                          const struct read_view *read_view, struct scan scan, int64_t limit)
{
    struct cursor *cursor = NULL;
    struct cell cell;
    int64_t count = 0;

    scan.sizes_only = true;
    int rc = table_scan(local, table, read_view, &scan, &cursor);
    if (!cursor)
        return rc;
    while (count < limit && (rc = cursor_next(cursor, &cell)) > 0)
        count++;
    cursor_close(cursor);
    return rc < 0 ? rc : count;
}
