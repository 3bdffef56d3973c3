/*
 * The one write path. Under the write lock a batch is admitted, checked against its conditions,
 * turned into entries that go straight into the memstores, logged with one write, and then
 * published by advancing the sequence. So each mutation sees those before it, and once the log has
 * the batch nothing can fail. A batch that fails sooner voids its entries.
 */
#pragma once

#include "engine/local/catalog/catalog.h"
#include "engine/store.h"

/* The batch in hand. Guarded by the write lock, and kept so that a put allocates nothing. */
struct writer {
    struct moment moment; /* sees the batch's own entries so far */
    int64_t wall_ms;
    struct buf record;
    struct buf key;
    struct buf value;
    struct memstore_item **items;
    size_t item_count;
    size_t item_capacity;
    uint64_t memory_added;
    bool wants_flush;
};

int local_write(struct store *store, struct batch *batch);
int local_reserve(struct store *store, int64_t bytes);
void writer_release(struct writer *writer);
