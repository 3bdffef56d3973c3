/*
 * A store file, open for reading; format.h has the layout.
 *
 * Regions and snapshots share files by reference. The current catalog holds a reference to every
 * file that the manifest names, so a file that loses its last one is garbage, and is deleted.
 */
#pragma once

#include "engine/local/counters.h"
#include "engine/local/file/index.h"
#include "engine/local/file/pool.h"

struct store_file {
    refcount refs;
    struct file_pool *pool;
    struct pooled_file handle;
    struct file_summary summary;
    uint64_t bytes;
    struct file_index *_Atomic index; /* NULL until first needed */
    atomic_bool is_resident;          /* every block is pinned in memory */
    atomic_bool is_damaged;           /* compaction gave up on it */
    char keys[];                      /* the summary's */
};

/* Touches no disk. NULL if memory ran out. */
struct store_file *store_file_new(struct file_pool *pool, const struct file_summary *summary);
struct store_file *store_file_ref(struct store_file *file);
void store_file_unref(struct store_file *file); /* NULL is fine */

/* The index lasts as long as the file. */
int store_file_index(struct store_file *file, struct file_index **index);

/* Whether its first and last key leave room for a key in `keys`. */
bool store_file_overlaps(const struct store_file *file, struct key_range keys);

/* 0 if the bloom filter rules out a row (by its stem) or, given a key, that key; else 1. */
int store_file_may_hold(struct store_file *file, uint32_t stem_hash, struct slice key);
void store_file_prefetch_filter(const struct store_file *file, uint32_t stem_hash);

/* Who is reading, and how. Zeroed apart from `policy` is ready; release `ahead` afterwards. */
struct block_fetcher {
    enum cache_policy policy;
    struct counters *counters; /* NULL: not counted */
    bool reads_ahead;
    struct buf ahead;
    uint64_t ahead_offset;
};

/* A new reference to block `number`, from the cache or else the disk. */
int store_file_block(struct store_file *file, size_t number, struct block_fetcher *fetcher,
                     struct block **block);

/* Pins every block in memory, or lets them all go. */
int store_file_set_resident(struct store_file *file, bool resident);

/* About how many of its bytes hold `keys`. */
int store_file_share(struct store_file *file, struct key_range keys, uint64_t *bytes);

/* Among files in order of number; NULL if it is not there. */
struct store_file *store_files_find(struct store_file *const *files, size_t count, uint64_t number);
