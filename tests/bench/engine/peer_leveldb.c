#include <err.h>
#include <leveldb/c.h>

#include "tests/bench/engine/peer.h"

static leveldb_t *db;
static leveldb_writeoptions_t *write_options[2]; /* by whether to sync */
static leveldb_readoptions_t *read_options[2];   /* by whether to scan everything */

static void check(const char *error)
{
    if (error)
        errx(1, "leveldb: %s", error);
}

static void open_db(const char *directory)
{
    leveldb_options_t *options = leveldb_options_create();
    char *error = NULL;

    leveldb_options_set_create_if_missing(options, 1);
    leveldb_options_set_cache(options, leveldb_cache_create_lru(CACHE_MEMORY));
    leveldb_options_set_filter_policy(options, leveldb_filterpolicy_create_bloom(BLOOM_BITS));
    leveldb_options_set_compression(options, leveldb_snappy_compression);
    leveldb_options_set_write_buffer_size(options, WRITE_MEMORY / 2); /* it holds two */
    leveldb_options_set_max_file_size(options, 64 * MIB);
    db = leveldb_open(options, directory, &error);
    check(error);

    for (int i = 0; i < 2; i++) {
        write_options[i] = leveldb_writeoptions_create();
        leveldb_writeoptions_set_sync(write_options[i], (unsigned char)i);
        read_options[i] = leveldb_readoptions_create();
        leveldb_readoptions_set_verify_checksums(read_options[i], 1);
        leveldb_readoptions_set_fill_cache(read_options[i], !i);
    }
}

static void close_db(void)
{
    leveldb_close(db);
}

static void put(struct slice key, struct slice value, bool sync)
{
    char *error = NULL;

    leveldb_put(db, write_options[sync], key.data, key.len, value.data, value.len, &error);
    check(error);
}

static bool get(struct slice key, struct buf *value)
{
    char *error = NULL;
    size_t len;
    char *found = leveldb_get(db, read_options[0], key.data, key.len, &len, &error);

    check(error);
    if (!found)
        return false;
    buf_set(value, slice_of(found, len));
    leveldb_free(found);
    return true;
}

static void scan(struct slice start, size_t limit, pair_visitor *visit, void *arg)
{
    leveldb_iterator_t *pairs = leveldb_create_iterator(db, read_options[limit == SIZE_MAX]);
    struct slice key;
    struct slice value;

    for (leveldb_iter_seek(pairs, start.data, start.len); leveldb_iter_valid(pairs);
         leveldb_iter_next(pairs)) {
        key.data = leveldb_iter_key(pairs, &key.len);
        value.data = leveldb_iter_value(pairs, &value.len);
        visit(key, value, arg);
        if (--limit == 0)
            break;
    }
    leveldb_iter_destroy(pairs);
}

const struct peer leveldb_peer = {"leveldb", open_db, close_db, put, get, scan};
