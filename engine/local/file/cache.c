#include "engine/local/file/cache.h"

/* "Lately" is within as many refusals as would fill this share of the cache. */
enum {
    LATELY_SHARE = 8
};

struct block *block_new(size_t size)
{
    struct block *block = mem_alloc(sizeof(*block) + size);

    if (block) {
        *block = (struct block){.refs = 1, .size = size};
        list_init(&block->link);
    }
    return block;
}

void block_unref(struct block *block)
{
    if (block && ref_drop(&block->refs))
        free(block);
}

static int64_t cost_of(const struct block *block)
{
    return (int64_t)(sizeof(*block) + block->size);
}

static struct cache_shard *shard_of(struct cache *cache, struct cache_slot *slot)
{
    return &cache->shards[((uintptr_t)slot * UINT64_C(0x9e3779b97f4a7c15) >> 32) % CACHE_SHARDS];
}

void cache_init(struct cache *cache)
{
    *cache = (struct cache){0};
    for (size_t i = 0; i < CACHE_SHARDS; i++) {
        cache->shards[i].lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
        list_init(&cache->shards[i].ring);
    }
}

/* Needs the shard's lock. The caller gets the cache's reference. */
static void take_out(struct cache *cache, struct block *block)
{
    list_remove(&block->link);
    block->slot->block = NULL;
    *(block->is_pinned ? &cache->pinned : &cache->used) -= cost_of(block);
}

static bool evict_one(struct cache *cache, struct cache_shard *shard)
{
    struct block *victim = NULL;

    pthread_mutex_lock(&shard->lock);
    while (!victim && !list_is_empty(&shard->ring)) {
        struct block *block = container_of(shard->ring.next, struct block, link);

        if (block->was_used) {
            block->was_used = false;
            list_remove(&block->link);
            list_append(&shard->ring, &block->link);
        } else {
            take_out(cache, block);
            victim = block;
        }
    }
    pthread_mutex_unlock(&shard->lock);

    bool found = victim != NULL;
    block_unref(victim);
    return found;
}

static void shrink_to_fit(struct cache *cache)
{
    for (size_t empty = 0; empty < CACHE_SHARDS && cache->used > cache->capacity;)
        empty =
            evict_one(cache, &cache->shards[cache->next_victim++ % CACHE_SHARDS]) ? 0 : empty + 1;
}

void cache_resize(struct cache *cache, int64_t capacity)
{
    cache->capacity = capacity;
    shrink_to_fit(cache);
}

void cache_charge(struct cache *cache, int64_t bytes)
{
    cache->used += bytes;
    shrink_to_fit(cache);
}

struct block *cache_find(struct cache *cache, struct cache_slot *slot)
{
    struct cache_shard *shard = shard_of(cache, slot);

    pthread_mutex_lock(&shard->lock);
    struct block *block = slot->block;
    if (block) {
        ref_take(&block->refs);
        block->was_used = true;
    }
    pthread_mutex_unlock(&shard->lock);
    return block;
}

/* Needs the shard's lock. */
static bool was_refused_lately(const struct cache *cache, struct cache_shard *shard,
                               struct cache_slot *slot, int64_t cost)
{
    int64_t window = MAX(cache->capacity / cost / CACHE_SHARDS / LATELY_SHARE, 1);

    if (slot->refused_at && shard->refusals - slot->refused_at < window)
        return true;
    slot->refused_at = ++shard->refusals;
    return false;
}

static bool admits(const struct cache *cache, struct cache_shard *shard, struct cache_slot *slot,
                   int64_t cost, enum cache_policy policy)
{
    if (policy == CACHE_PIN || cache->used + cost <= cache->capacity)
        return true;
    return policy == CACHE_EVICT_FOR && cost <= cache->capacity / 2 &&
           was_refused_lately(cache, shard, slot, cost);
}

void cache_offer(struct cache *cache, struct cache_slot *slot, struct block *block,
                 enum cache_policy policy)
{
    struct cache_shard *shard = shard_of(cache, slot);

    if (policy == CACHE_BYPASS)
        return;

    pthread_mutex_lock(&shard->lock);
    if (!slot->block && admits(cache, shard, slot, cost_of(block), policy)) {
        ref_take(&block->refs);
        block->slot = slot;
        block->is_pinned = false;
        slot->block = block;
        list_append(&shard->ring, &block->link);
        cache->used += cost_of(block);
    }
    if (policy == CACHE_PIN && !slot->block->is_pinned) {
        list_remove(&slot->block->link);
        slot->block->is_pinned = true;
        cache->used -= cost_of(slot->block);
        cache->pinned += cost_of(slot->block);
    }
    pthread_mutex_unlock(&shard->lock);
    shrink_to_fit(cache);
}

void cache_evict(struct cache *cache, struct cache_slot *slot)
{
    struct cache_shard *shard = shard_of(cache, slot);

    pthread_mutex_lock(&shard->lock);
    struct block *block = slot->block;
    if (block)
        take_out(cache, block);
    pthread_mutex_unlock(&shard->lock);
    block_unref(block);
}
