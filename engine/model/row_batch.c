#include "engine/model/row_batch.h"

#include "engine/base/error.h"
#include "engine/base/task.h"

enum {
    SLICES_MAX = 2048, /* so that a batch stays in the processor's cache */
    GROWTH = 8,
    COPIED_BYTES_MAX = 64 * KIB,
    LARGE_VALUE_MIN = 256 * KIB,
};

int row_batch_init(struct row_batch *batch, const struct column *columns, size_t width)
{
    *batch = (struct row_batch){columns, width, .capacity = 1};
    batch->slices = mem_alloc(MAX(SLICES_MAX, width + 1) * sizeof(*batch->slices));
    batch->column_set.sorted = mem_array(width + 1, sizeof(void *));
    if (!batch->slices || !batch->column_set.sorted)
        return -ENOMEM;
    batch->column_set = column_set_of(columns, width, batch->column_set.sorted);
    return 0;
}

void row_batch_release(struct row_batch *batch)
{
    free(batch->slices);
    free(batch->column_set.sorted);
    arena_release(&batch->copies);
}

void row_batch_clear(struct row_batch *batch)
{
    batch->capacity = MAX(MIN(batch->capacity * GROWTH, SLICES_MAX / (batch->width + 1)), 1);
    batch->count = batch->unlisted = 0;
    if (batch->copies.bytes >= COPIED_BYTES_MAX)
        arena_release(&batch->copies);
    else
        arena_clear(&batch->copies);
}

bool row_batch_is_full(const struct row_batch *batch)
{
    return batch->count == batch->capacity || batch->copies.bytes >= COPIED_BYTES_MAX;
}

int row_batch_add_row(struct row_batch *batch, struct slice key)
{
    struct slice *row = row_batch_at(batch, batch->count++);

    row[0] = key;
    memset(row + 1, 0, batch->width * sizeof(*row));
    return arena_keep(&batch->copies, &row[0]);
}

int row_batch_add_cell(struct row_batch *batch, const struct cell *cell)
{
    const struct column *column =
        column_set_find(&batch->column_set, cell->family, cell->qualifier);

    if (!column)
        return 0;
    if (cell->value.len > LARGE_VALUE_MIN)
        task_will_load_large(); /* even one from memory is copied several times */

    struct slice *value = row_batch_at(batch, batch->count - 1) + 1 + (column - batch->columns);
    *value = slice_of(arena_string(&batch->copies, cell->value), cell->value.len);
    return value->data ? 0 : -ENOMEM;
}
