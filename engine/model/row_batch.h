/*
 * Consecutive rows of a scan as a small table: for each row its key, and the newest value in each
 * of some columns. A reader pays for one call in hundreds of rows, and not for one in each cell.
 */
#pragma once

#include "engine/base/arena.h"
#include "engine/model/column_set.h"

struct row_batch {
    const struct column *columns; /* exact, and all different */
    size_t width;
    size_t count;
    uint64_t unlisted;    /* further rows, if the scan only counts; then `count` is not 0 */
    size_t capacity;      /* the first batches are short, for a reader that soon stops */
    struct slice *slices; /* for each row, its key and then `width` values */
    struct arena copies;  /* of what would not last until the next batch */
    struct column_set column_set;
};

/* It borrows the columns. Release it even if this fails. */
int row_batch_init(struct row_batch *batch, const struct column *columns, size_t width);
void row_batch_release(struct row_batch *batch);
void row_batch_clear(struct row_batch *batch);
bool row_batch_is_full(const struct row_batch *batch);

/* The key is at [0], and the values follow. A value that the row lacks has no `data`. */
static inline struct slice *row_batch_at(const struct row_batch *batch, size_t row)
{
    return batch->slices + row * (batch->width + 1);
}

/* Adds a row with a copy of the key and no values. The batch must not be full. */
int row_batch_add_row(struct row_batch *batch, struct slice key);

/* Copies the cell's value into the last row, if the batch has its column. */
int row_batch_add_cell(struct row_batch *batch, const struct cell *cell);
