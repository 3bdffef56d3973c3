/* Store files: blocks, index, bloom filter, the cache and the pool of descriptors. */
#include "tests/support/check.h"

#include <stdio.h>

#include "engine/local/file/bloom.h"
#include "engine/local/file/file_iterator.h"
#include "engine/local/file/file_writer.h"
#include "engine/local/key.h"
#include "tests/support/rig.h"

struct fixture {
    struct rig *rig;
    struct disk disk;
    struct file_pool pool;
    struct family family;
    struct counters counters;
    struct buf key;
};

static int set_up(void **state)
{
    struct fixture *f = *state = calloc(1, sizeof(*f));

    assert_non_null(f);
    f->rig = rig_bare();
    f->disk.env = f->rig->env;
    file_pool_init(&f->pool, &f->disk);
    f->pool.keeps_files = false;
    cache_resize(&f->pool.cache, 8 * MIB);
    f->family = (struct family){.retention.ttl_ms = FOREVER,
                                .compression = COMPRESSION_SNAPPY,
                                .bloom = BLOOM_ROW,
                                .block_size = 512};
    return 0;
}

static int tear_down(void **state)
{
    struct fixture *f = *state;

    assert_int_equal(f->pool.cache.used + f->pool.cache.pinned, 0);
    assert_int_equal(rig_count_files(f->rig, ".sf"), 0);
    buf_release(&f->key);
    rig_end(f->rig);
    free(f);
    return 0;
}

static struct slice nth_key(struct fixture *f, int n)
{
    char row[16];

    snprintf(row, sizeof(row), "row%06d", n);
    assert_ok(key_for_column(&f->key, slice_str(row), SLICE("q")));
    return buf_slice(&f->key);
}

/* The even keys below 2 * count; every 50th has a history longer than a block. */
static struct store_file *write_file(struct fixture *f, int count)
{
    struct file_writer writer;
    struct store_file *file;

    file_writer_init(&writer, &f->pool, &f->family, RIG_EPOCH_MS);
    for (int i = 0; i < count; i++) {
        for (int age = 0; age < (i % 50 ? 1 : 30); age++) {
            struct entry entry = {nth_key(f, 2 * i),
                                  SLICE("a value, a value, a value, a value"),
                                  .sequence = (uint64_t)(100 - age),
                                  .version = i,
                                  .extra = -i,
                                  .has_extra = i % 3 == 1};

            assert_ok(file_writer_add(&writer, &entry));
        }
    }
    assert_ok(file_writer_finish(&writer, &file));
    file_writer_release(&writer);
    return file;
}

static size_t read_all(struct fixture *f, struct store_file *file)
{
    struct file_iterator cursor;
    size_t count = 0;

    file_iterator_init(&cursor, file, CACHE_EVICT_FOR, &f->counters);
    for (assert_ok(iterator_seek(&cursor.iterator, SLICE(""))); cursor.iterator.valid; count++)
        assert_ok(iterator_next(&cursor.iterator));
    iterator_release(&cursor.iterator);
    return count;
}

/* Returns how many blocks it had to read from disk. */
static uint64_t read_one(struct fixture *f, struct store_file *file, int n)
{
    uint64_t before = f->counters.blocks_read;
    struct file_iterator cursor;

    file_iterator_init(&cursor, file, CACHE_EVICT_FOR, &f->counters);
    assert_ok(iterator_seek(&cursor.iterator, nth_key(f, n)));
    assert_true(iterator_is_at(&cursor.iterator, nth_key(f, n)));
    iterator_release(&cursor.iterator);
    return f->counters.blocks_read - before;
}

static void every_key_and_gap_is_found_in_both_directions(void **state)
{
    struct fixture *f = *state;
    struct store_file *file = write_file(f, 1000);
    struct file_iterator cursor;
    struct iterator *it = &cursor.iterator;

    assert_int_equal(read_all(f, file), 1000 + 20 * 29);
    assert_int_equal(file->summary.columns, 1000);
    assert_int_equal(file->summary.contents.depth, 30);

    file_iterator_init(&cursor, file, CACHE_BYPASS, NULL);
    for (int n = 1; n < 1999; n++) {
        int i = (n + 1) / 2;

        assert_ok(iterator_seek(it, nth_key(f, n)));
        assert_true(iterator_is_at(it, nth_key(f, 2 * i)));
        assert_true(it->entry.sequence == 100 && it->entry.version == i);
        assert_int_equal(it->entry.extra, i % 3 == 1 ? -i : 0);
        assert_ok(iterator_seek_before(it, nth_key(f, n)));
        assert_true(iterator_is_at(it, nth_key(f, 2 * i - 2)));
    }
    assert_ok(iterator_seek(it, nth_key(f, 1999)));
    assert_false(it->valid);
    assert_ok(iterator_seek_before(it, nth_key(f, 0)));
    assert_false(it->valid);
    iterator_release(it);
    store_file_unref(file);
}

static void compression_can_be_turned_off(void **state)
{
    struct fixture *f = *state;
    struct store_file *packed = write_file(f, 1000);

    f->family.compression = COMPRESSION_NONE;
    struct store_file *plain = write_file(f, 1000);
    assert_true(plain->bytes > 2 * packed->bytes);
    assert_int_equal(read_all(f, plain), read_all(f, packed));
    store_file_unref(packed);
    store_file_unref(plain);
}

static void a_bloom_filter_holds_all_its_keys_and_few_others(void **state)
{
    enum {
        KEYS = 50000
    };
    static uint32_t hashes[KEYS];
    struct fixture *f = *state;
    struct buf filter = {0};
    int passed = 0;

    for (int i = 0; i < KEYS; i++)
        hashes[i] = bloom_hash(nth_key(f, i));
    assert_ok(bloom_build(hashes, KEYS, &filter));
    for (int i = 0; i < KEYS; i++) {
        assert_true(bloom_may_hold(buf_slice(&filter), hashes[i]));
        passed += bloom_may_hold(buf_slice(&filter), bloom_hash(nth_key(f, KEYS + i)));
    }
    assert_in_range(passed, 1, KEYS / 60);
    buf_release(&filter);
}

static void a_long_scan_leaves_the_working_set_cached(void **state)
{
    struct fixture *f = *state;
    struct store_file *file = write_file(f, 20000);

    cache_resize(&f->pool.cache, 256 * KIB);
    assert_int_equal(read_one(f, file, 20002), 1);
    read_all(f, file);
    assert_int_equal(read_one(f, file, 20002), 0);

    /* Nor do gets that each want their block once. */
    for (int n = 2; n < 20000; n += 400)
        read_one(f, file, n);
    assert_int_equal(read_one(f, file, 20002), 0);

    /* Those that come back do, and never pass the budget. */
    for (int n = 2; n < 19000; n += 22) {
        read_one(f, file, n);
        read_one(f, file, n);
    }
    assert_true(f->pool.cache.used <= 256 * KIB);
    assert_int_equal(read_one(f, file, 20002), 1);
    store_file_unref(file);
}

static void a_resident_file_needs_no_cache(void **state)
{
    struct fixture *f = *state;
    struct store_file *file = write_file(f, 1000);

    cache_resize(&f->pool.cache, 0);
    assert_ok(store_file_set_resident(file, true));
    read_all(f, file);
    assert_int_equal(f->counters.blocks_read, 0);
    assert_ok(store_file_set_resident(file, false));
    assert_int_equal(read_one(f, file, 2), 1);
    store_file_unref(file);
}

static void few_descriptors_serve_many_files(void **state)
{
    struct fixture *f = *state;
    struct store_file *files[20];

    f->pool.open_max = 3;
    cache_resize(&f->pool.cache, 0);
    for (size_t i = 0; i < ARRAY_SIZE(files); i++)
        files[i] = write_file(f, 10);
    for (size_t i = 0; i < 2 * ARRAY_SIZE(files); i++) {
        assert_int_equal(read_one(f, files[i % ARRAY_SIZE(files)], 18), 1);
        assert_true(f->pool.open_count <= 3);
    }
    for (size_t i = 0; i < ARRAY_SIZE(files); i++)
        store_file_unref(files[i]);
}

static void a_good_frame_in_the_wrong_place_is_damage(void **state)
{
    struct buf frame = {0};
    struct block *block;

    (void)state;
    frame_encode(&frame, SLICE("bytes"), COMPRESSION_SNAPPY, 7, 16);
    assert_refused(frame_decode(buf_slice(&frame), 8, 16, &block), EIO, "000008.sf is damaged");
    assert_refused(frame_decode(buf_slice(&frame), 7, 17, &block), EIO, "at offset 17");
    assert_ok(frame_decode(buf_slice(&frame), 7, 16, &block));
    assert_text(block_bytes(block), "bytes");
    block_unref(block);
    buf_release(&frame);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(every_key_and_gap_is_found_in_both_directions),
        TEST(compression_can_be_turned_off),
        TEST(a_bloom_filter_holds_all_its_keys_and_few_others),
        TEST(a_long_scan_leaves_the_working_set_cached),
        TEST(a_resident_file_needs_no_cache),
        TEST(few_descriptors_serve_many_files),
        TEST(a_good_frame_in_the_wrong_place_is_damage),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
