/*
 * The block cache: decompressed blocks under one budget, evicted by CLOCK.
 *
 * There is no hash table. An open store file has a slot for each of its blocks, and a cached block
 * knows its slot. A slot is guarded by the lock of the shard that its address falls in. Blocks are
 * counted references, so one that is evicted lives on until its last reader is done.
 *
 * A full cache takes a block only when it is missed twice in a short while. Most misses are of
 * blocks that nobody will want again soon, and evicting for one costs a fifth as much as reading
 * it.
 */
#pragma once

#include <pthread.h>

#include "engine/base/list.h"
#include "engine/base/mem.h"
#include "engine/base/ref.h"
#include "engine/base/slice.h"

/* Zeroed is empty. */
struct cache_slot {
    struct block *block;
    uint32_t refused_at; /* the shard's count of refusals when its block was last one of them */
};

struct block {
    refcount refs;
    bool was_used; /* since the clock hand last passed */
    bool is_pinned;
    struct list link;
    struct cache_slot *slot;
    size_t size;
    char data[];
};

struct block *block_new(size_t size);
void block_unref(struct block *block); /* NULL is fine */

static inline struct slice block_bytes(const struct block *block)
{
    return slice_of(block->data, block->size);
}

enum cache_policy {
    CACHE_EVICT_FOR, /* gets and short scans */
    CACHE_IF_ROOM,   /* long scans, which must not push the working set out */
    CACHE_BYPASS,    /* compactions */
    CACHE_PIN,       /* in_memory families: never evicted, and outside the budget */
};

enum {
    CACHE_SHARDS = 16
};

struct cache {
    _Atomic int64_t capacity;
    _Atomic int64_t used;
    _Atomic int64_t pinned;
    atomic_uint next_victim;
    struct cache_shard {
        pthread_mutex_t lock;
        struct list ring; /* the hand is at its front */
        uint32_t refusals;
        char apart[CACHE_LINE]; /* from the next shard */
    } shards[CACHE_SHARDS];
};

/* It starts with no capacity, and needs no releasing once every slot is emptied. */
void cache_init(struct cache *cache);
void cache_resize(struct cache *cache, int64_t capacity);

/* Counts memory that cannot be evicted, such as a file's index; negative gives it back. */
void cache_charge(struct cache *cache, int64_t bytes);

/* A new reference to the slot's block, or NULL. */
struct block *cache_find(struct cache *cache, struct cache_slot *slot);

/* Takes a reference of its own, unless the policy declines or the slot was filled meanwhile. */
void cache_offer(struct cache *cache, struct cache_slot *slot, struct block *block,
                 enum cache_policy policy);
void cache_evict(struct cache *cache, struct cache_slot *slot);
