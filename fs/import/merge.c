#include "fs/import/merge.h"

#include "engine/query/text.h"

/* Rows to step over before a new scan is the cheaper way ahead. */
enum {
    LOCAL_GAP_ROWS = 32,
    REMOTE_GAP_ROWS = 1024,
};

static void close_cursor(struct merge *merge)
{
    cursor_close(merge->cursor);
    merge->cursor = NULL;
    merge->has_stored = false;
}

static int advance(struct merge *merge)
{
    int rc = cursor_next(merge->cursor, &merge->stored);

    merge->has_stored = rc > 0;
    return MIN(rc, 0);
}

static int advance_row(struct merge *merge)
{
    cursor_skip_row(merge->cursor);
    return advance(merge);
}

static int open_cursor(struct merge *merge, struct slice start, bool is_versioned)
{
    close_cursor(merge);

    int rc = buf_set(&merge->scan_start, start);
    merge->scan = (struct scan){
        .table = merge->table,
        .rows.start = buf_slice(&merge->scan_start),
        .max_versions = is_versioned ? ALL_VERSIONS : 1,
        .sizes_only = !merge->options->changed_only,
    };
    if (rc < 0)
        return rc;
    rc = store_scan(fs_store(merge->fs), &merge->scan, &merge->cursor);
    return merge->cursor ? advance(merge) : rc;
}

static int write_batch(struct merge *merge)
{
    struct batch *batch = &merge->batch;
    size_t count = batch->count;
    int rc = 0;

    close_cursor(merge);
    batch->rows_independent = batch->defer_sync = true;
    if (count && !merge->options->dry_run)
        rc = fs_write(merge->fs, batch);
    for (size_t i = 0; i < count && rc == 0; i++) {
        const struct mutation *mutation = &batch->mutations[i];

        if (mutation->kind == MUTATION_PUT && mutation->stored_version < 0) {
            merge->counts->cells--;
            merge->counts->too_old++;
        }
    }
    batch_clear(batch);
    return rc;
}

static int write_if_full(struct merge *merge)
{
    return merge->batch.bytes >= MERGE_BATCH_BYTES ? write_batch(merge) : 0;
}

static int prune_row(struct merge *merge)
{
    struct mutation deletion = {MUTATION_DELETE_ROW, merge->table, merge->stored.row};
    int rc = batch_add(&merge->batch, &deletion);

    merge->counts->pruned++;
    return rc < 0 ? rc : buf_set(&merge->handled, merge->stored.row);
}

int merge_prune(struct merge *merge, const struct staged_cell *next)
{
    bool is_versioned = next && next->version != VERSION_NEXT;
    int rc = write_if_full(merge);

    if (rc == 0 && !merge->cursor)
        rc = open_cursor(merge, buf_slice(&merge->handled), is_versioned);
    while (rc == 0 && merge->has_stored) {
        if (next && slice_compare(merge->stored.row, next->row) >= 0)
            break;
        if (merge->batch.bytes >= MERGE_BATCH_BYTES)
            return 1;
        if (!slice_equal(merge->stored.row, buf_slice(&merge->handled)))
            rc = prune_row(merge);
        if (rc == 0)
            rc = advance_row(merge);
    }
    return rc < 0 || !next ? rc : buf_set(&merge->handled, next->row);
}

static int catch_up(struct merge *merge, const struct staged_cell *cell)
{
    int gap = fs_store(merge->fs)->traits.remote ? REMOTE_GAP_ROWS : LOCAL_GAP_ROWS;

    merge->is_at_row = true;
    for (; merge->cursor && gap > 0; gap--) {
        if (!merge->has_stored || slice_compare(merge->stored.row, cell->row) >= 0)
            return 0;

        int rc = advance_row(merge);
        if (rc < 0)
            return rc;
    }
    return open_cursor(merge, cell->row, cell->version != VERSION_NEXT);
}

static int compare_stored(const struct cell *stored, const struct staged_cell *cell)
{
    int order = field_compare(&(struct field){stored->family, stored->qualifier}, &cell->field);

    if (order || cell->version == VERSION_NEXT)
        return order;
    return (stored->version < cell->version) - (stored->version > cell->version);
}

/* 1 if the table has this cell, which is then `stored`. */
static int find_stored(struct merge *merge, const struct staged_cell *cell)
{
    int rc = merge->is_at_row ? 0 : catch_up(merge, cell);

    while (rc == 0 && merge->has_stored && slice_equal(merge->stored.row, cell->row)) {
        int order = compare_stored(&merge->stored, cell);

        if (order >= 0)
            return order == 0;
        rc = advance(merge);
    }
    return rc;
}

static bool is_unchanged(const struct cell *stored, const struct staged_cell *cell)
{
    if (cell->version != VERSION_NEXT)
        return slice_equal(stored->value, cell->field.value);
    return slice_equal(value_text(stored->value), value_text(cell->field.value));
}

int merge_add(struct merge *merge, const struct staged_cell *cell)
{
    const struct field *field = &cell->field;
    int rc = cell->starts_row ? write_if_full(merge) : 0;

    if (cell->starts_row)
        merge->is_at_row = false;
    if (rc == 0 && (field->is_absent || merge->options->changed_only))
        rc = find_stored(merge, cell);
    if (rc < 0 || (field->is_absent && rc == 0))
        return rc;
    if (rc > 0 && !field->is_absent && is_unchanged(&merge->stored, cell)) {
        merge->counts->unchanged++;
        return 0;
    }

    struct mutation mutation = {
        .kind = field->is_absent ? MUTATION_DELETE_COLUMN : MUTATION_PUT,
        .table = merge->table,
        .row = cell->row,
        .family = field->family,
        .qualifier = field->qualifier,
        .value = field->value,
        .version = cell->version,
        .skip_if_invisible = true,
    };
    merge->counts->removed += field->is_absent;
    merge->counts->cells += !field->is_absent;
    return batch_add(&merge->batch, &mutation);
}

int merge_finish(struct merge *merge)
{
    int rc = write_batch(merge);

    return rc < 0 || merge->options->dry_run ? rc : store_sync(fs_store(merge->fs));
}

void merge_release(struct merge *merge)
{
    close_cursor(merge);
    batch_release(&merge->batch);
    buf_release(&merge->handled);
    buf_release(&merge->scan_start);
}
