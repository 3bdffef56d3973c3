/* A store file's index in memory: which block a key would be in, and where that block lies. */
#pragma once

#include "engine/local/file/format.h"

struct index_entry {
    uint64_t offset;
    struct cache_slot slot;
    uint32_t key_offset;
    uint32_t key_len;
};

struct file_index {
    struct block *bloom;
    struct block *keys;
    size_t block_count;
    struct index_entry *blocks; /* and one more, whose offset ends the last block */
    struct slice prefix;        /* of every key in the file */
    uint64_t *heads;            /* of each block's key, after the prefix */
    uint64_t *group_heads;      /* the last of each group of them: few enough to stay in cache */
    int64_t memory;
};

/* `frames` are the file's bytes from its bloom filter up to its summary, which must outlive it. */
int file_index_decode(const struct file_summary *summary, struct slice frames,
                      struct file_index **index);

/* The slots must be empty. */
void file_index_free(struct file_index *index);

/* The first block that could hold a key >= `key`; `block_count` if none can. */
size_t file_index_find(const struct file_index *index, struct slice key);
