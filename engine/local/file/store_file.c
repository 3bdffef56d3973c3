#include "engine/local/file/store_file.h"

#include "engine/base/task.h"
#include "engine/local/disk/header.h"
#include "engine/local/file/bloom.h"

enum {
    READ_AHEAD_BYTES = 64 * KIB,
    STACK_FRAME_BYTES = 8 * KIB,
    SLOW_BLOCK_BYTES = 256 * KIB,
};

struct store_file *store_file_new(struct file_pool *pool, const struct file_summary *summary)
{
    struct store_file *file =
        mem_zalloc(sizeof(*file) + summary->first_key.len + summary->last_key.len);

    if (!file)
        return NULL;
    file->refs = 1;
    file->pool = pool;
    pooled_file_init(&file->handle, summary->number);
    file->summary = *summary;
    file->bytes = summary_file_bytes(summary);

    char *last_key = slice_copy(file->keys, summary->first_key);
    slice_copy(last_key, summary->last_key);
    file->summary.first_key.data = file->keys;
    file->summary.last_key.data = last_key;
    return file;
}

struct store_file *store_file_ref(struct store_file *file)
{
    ref_take(&file->refs);
    return file;
}

static void evict_blocks(struct store_file *file)
{
    struct file_index *index = file->index;

    for (size_t i = 0; index && i < index->block_count; i++)
        cache_evict(&file->pool->cache, &index->blocks[i].slot);
}

void store_file_unref(struct store_file *file)
{
    if (!file || !ref_drop(&file->refs))
        return;

    struct file_pool *pool = file->pool;
    struct file_index *index = file->index;

    task_will_block();
    evict_blocks(file);
    if (index) {
        cache_charge(&pool->cache, -index->memory);
        file_index_free(index);
    }
    pooled_file_close(pool, &file->handle);
    /* A broken disk may have a manifest other than the one we know. */
    if (!pool->keeps_files && !pool->disk->is_broken)
        disk_remove(pool->disk, file_name_of(FILE_STORE, file->summary.number));
    free(file);
}

static int read_into(struct store_file *file, struct buf *bytes, uint64_t from, uint64_t to)
{
    char last;
    /* No memory is taken on the strength of an offset that the file does not reach. */
    int rc = to - from > SLOW_BLOCK_BYTES
                 ? pooled_file_read(file->pool, &file->handle, &last, 1, to - 1)
                 : 0;

    buf_clear(bytes);
    if (rc < 0 || !buf_reserve(bytes, to - from))
        return rc < 0 ? rc : buf_status(bytes);

    rc = pooled_file_read(file->pool, &file->handle, bytes->data, to - from, from);
    if (rc == 0)
        bytes->len = to - from;
    return rc;
}

static int load_index(struct store_file *file)
{
    const struct file_summary *summary = &file->summary;
    struct file_index *index = NULL;
    struct file_index *none = NULL;
    struct buf bytes = {0};

    task_will_block();
    int rc = read_into(file, &bytes, 0, HEADER_SIZE);
    if (rc == 0)
        rc = header_check(buf_slice(&bytes), FILE_STORE, file_name_of(FILE_STORE, summary->number));
    if (rc == 0)
        rc = read_into(file, &bytes, summary->bloom_offset, summary->summary_offset);
    if (rc == 0)
        rc = file_index_decode(summary, buf_slice(&bytes), &index);
    buf_release(&bytes);
    if (rc != 0)
        return rc;

    /* Two readers may race to here, which is cheaper than either waiting. */
    if (atomic_compare_exchange_strong(&file->index, &none, index))
        cache_charge(&file->pool->cache, index->memory);
    else
        file_index_free(index);
    return 0;
}

int store_file_index(struct store_file *file, struct file_index **index)
{
    int rc = file->index ? 0 : load_index(file);

    *index = file->index;
    return rc;
}

bool store_file_overlaps(const struct store_file *file, struct key_range keys)
{
    return slice_compare(file->summary.last_key, keys.start) >= 0 &&
           (keys.stop.len == 0 || slice_compare(file->summary.first_key, keys.stop) < 0);
}

int store_file_may_hold(struct store_file *file, uint32_t stem_hash, struct slice key)
{
    struct file_index *index;
    int rc = store_file_index(file, &index);

    if (rc < 0)
        return rc;

    struct slice filter = block_bytes(index->bloom);
    if (!bloom_may_hold(filter, stem_hash))
        return 0;
    return !key.len || file->summary.bloom != BLOOM_ROWCOL ||
           bloom_may_hold(filter, bloom_hash(key));
}

void store_file_prefetch_filter(const struct store_file *file, uint32_t stem_hash)
{
    const struct file_index *index = file->index;

    if (index)
        bloom_prefetch(block_bytes(index->bloom), stem_hash);
}

static int read_block(struct store_file *file, uint64_t from, uint64_t to,
                      struct block_fetcher *fetcher, struct block **block)
{
    struct buf *ahead = &fetcher->ahead;
    char space[STACK_FRAME_BYTES];
    struct buf alone = BUF_IN(space);
    struct slice frame = {0};
    int rc = 0;

    if (to - from > SLOW_BLOCK_BYTES)
        task_will_block();
    if (fetcher->reads_ahead && to - from < READ_AHEAD_BYTES) {
        if (from < fetcher->ahead_offset || to > fetcher->ahead_offset + ahead->len) {
            fetcher->ahead_offset = from;
            rc = read_into(file, ahead, from,
                           MIN(from + READ_AHEAD_BYTES, file->summary.bloom_offset));
        }
        if (rc == 0)
            frame = slice_of(ahead->data + (from - fetcher->ahead_offset), to - from);
    } else {
        rc = read_into(file, &alone, from, to);
        frame = buf_slice(&alone);
    }
    if (rc == 0)
        rc = frame_decode(frame, file->summary.number, from, block);
    buf_release(&alone);
    return rc;
}

int store_file_block(struct store_file *file, size_t number, struct block_fetcher *fetcher,
                     struct block **block)
{
    struct cache *cache = &file->pool->cache;
    struct index_entry *place = &atomic_load(&file->index)->blocks[number];

    *block = fetcher->policy == CACHE_BYPASS ? NULL : cache_find(cache, &place->slot);
    if (fetcher->counters)
        tally(*block ? &fetcher->counters->cache_hits : &fetcher->counters->blocks_read, 1);
    if (*block && fetcher->policy != CACHE_PIN)
        return 0;

    int rc = *block ? 0 : read_block(file, place[0].offset, place[1].offset, fetcher, block);
    if (rc == 0)
        cache_offer(cache, &place->slot, *block, fetcher->policy);
    return rc;
}

static int pin_blocks(struct store_file *file)
{
    struct block_fetcher fetcher = {.policy = CACHE_PIN, .reads_ahead = true};
    struct file_index *index;
    int rc = store_file_index(file, &index);

    for (size_t i = 0; rc == 0 && i < index->block_count; i++) {
        struct block *block;

        rc = store_file_block(file, i, &fetcher, &block);
        block_unref(block);
    }
    buf_release(&fetcher.ahead);
    return rc;
}

int store_file_set_resident(struct store_file *file, bool resident)
{
    int rc = 0;

    if (file->is_resident == resident)
        return 0;
    if (resident)
        rc = pin_blocks(file);
    if (!resident || rc < 0)
        evict_blocks(file);
    file->is_resident = resident && rc == 0;
    return rc;
}

int store_file_share(struct store_file *file, struct key_range keys, uint64_t *bytes)
{
    struct file_index *index;
    int rc = store_file_index(file, &index);

    if (rc < 0)
        return rc;

    size_t first = file_index_find(index, keys.start);
    size_t end = keys.stop.len ? file_index_find(index, keys.stop) : index->block_count;
    *bytes = end > first ? index->blocks[end].offset - index->blocks[first].offset : 1;
    return 0;
}

static int compare_number(const void *number, const void *file)
{
    uint64_t left = *(const uint64_t *)number;
    uint64_t right = (*(struct store_file *const *)file)->summary.number;

    return (left > right) - (left < right);
}

struct store_file *store_files_find(struct store_file *const *files, size_t count, uint64_t number)
{
    struct store_file *const *found =
        count ? bsearch(&number, files, count, sizeof(*files), compare_number) : NULL;

    return found ? *found : NULL;
}
