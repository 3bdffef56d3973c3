/*
 * What the engine benchmark asks of a key-value store. Each is given the same means: 256 MiB for
 * writes, 256 MiB of block cache, snappy, checksums on every read, a bloom filter of ten bits a
 * key, and a log that every write reaches before it returns. Any failure ends the program.
 */
#pragma once

#include "engine/base/buf.h"
#include "engine/base/mem.h"

#define WRITE_MEMORY (256 * MIB)
#define CACHE_MEMORY (256 * MIB)
#define BLOOM_BITS 10

typedef void pair_visitor(struct slice key, struct slice value, void *arg);

struct peer {
    const char *name;
    void (*open)(const char *directory);
    void (*close)(void);
    void (*put)(struct slice key, struct slice value, bool sync);
    bool (*get)(struct slice key, struct buf *value);

    /* At most `limit` pairs from `start` on; a limit of SIZE_MAX is a scan of everything. */
    void (*scan)(struct slice start, size_t limit, pair_visitor *visit, void *arg);
};

extern const struct peer rowfs_peer, rocksdb_peer, leveldb_peer;
