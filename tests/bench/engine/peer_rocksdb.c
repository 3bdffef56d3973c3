#include <err.h>
#include <rocksdb/c.h>

#include "tests/bench/engine/peer.h"

static rocksdb_t *db;
static rocksdb_writeoptions_t *write_options[2]; /* by whether to sync */
static rocksdb_readoptions_t *read_options[2];   /* by whether to scan everything */

static void check(const char *error)
{
    if (error)
        errx(1, "rocksdb: %s", error);
}

static void open_db(const char *directory)
{
    rocksdb_options_t *options = rocksdb_options_create();
    rocksdb_block_based_table_options_t *tables = rocksdb_block_based_options_create();
    char *error = NULL;

    rocksdb_block_based_options_set_block_cache(tables, rocksdb_cache_create_lru(CACHE_MEMORY));
    rocksdb_block_based_options_set_filter_policy(
        tables, rocksdb_filterpolicy_create_bloom_full(BLOOM_BITS));
    rocksdb_block_based_options_set_data_block_index_type(
        tables, rocksdb_block_based_table_data_block_index_type_binary_search_and_hash);
    rocksdb_options_set_block_based_table_factory(options, tables);
    rocksdb_options_set_create_if_missing(options, 1);
    rocksdb_options_set_compression(options, rocksdb_snappy_compression);
    rocksdb_options_set_write_buffer_size(options, WRITE_MEMORY / 2);
    rocksdb_options_set_max_write_buffer_number(options, 2);
    rocksdb_options_set_level_compaction_dynamic_level_bytes(options, 1);
    db = rocksdb_open(options, directory, &error);
    check(error);

    for (int i = 0; i < 2; i++) {
        write_options[i] = rocksdb_writeoptions_create();
        rocksdb_writeoptions_set_sync(write_options[i], (unsigned char)i);
        read_options[i] = rocksdb_readoptions_create();
        rocksdb_readoptions_set_fill_cache(read_options[i], !i);
    }
}

static void close_db(void)
{
    rocksdb_close(db);
}

static void put(struct slice key, struct slice value, bool sync)
{
    char *error = NULL;

    rocksdb_put(db, write_options[sync], key.data, key.len, value.data, value.len, &error);
    check(error);
}

static bool get(struct slice key, struct buf *value)
{
    char *error = NULL;
    rocksdb_pinnableslice_t *found =
        rocksdb_get_pinned(db, read_options[0], key.data, key.len, &error);
    struct slice bytes;

    check(error);
    if (!found)
        return false;
    bytes.data = rocksdb_pinnableslice_value(found, &bytes.len);
    buf_set(value, bytes);
    rocksdb_pinnableslice_destroy(found);
    return true;
}

static void scan(struct slice start, size_t limit, pair_visitor *visit, void *arg)
{
    rocksdb_iterator_t *pairs = rocksdb_create_iterator(db, read_options[limit == SIZE_MAX]);
    struct slice key;
    struct slice value;

    for (rocksdb_iter_seek(pairs, start.data, start.len); rocksdb_iter_valid(pairs);
         rocksdb_iter_next(pairs)) {
        key.data = rocksdb_iter_key(pairs, &key.len);
        value.data = rocksdb_iter_value(pairs, &value.len);
        visit(key, value, arg);
        if (--limit == 0)
            break;
    }
    rocksdb_iter_destroy(pairs);
}

const struct peer rocksdb_peer = {"rocksdb", open_db, close_db, put, get, scan};
