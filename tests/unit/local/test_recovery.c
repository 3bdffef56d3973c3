/* The log and the manifest: one test for each state that a directory can be found in. */
#include "tests/support/check.h"

#include <stdio.h>
#include <unistd.h>

#include "engine/base/coding.h"
#include "engine/base/task.h"
#include "engine/local/disk/header.h"
#include "tests/support/rig.h"

#define LOG "000001.log"

static uint64_t table;

static int set_up(void **state)
{
    *state = rig_start("", true);
    table = rig_create(*state, "t", "d:versions=3");
    return 0;
}

static void put(struct rig *rig, const char *word)
{
    assert_ok(rig_write(rig, MUTATION_PUT, table, "r", word, slice_str(word)));
}

static void read_file(struct rig *rig, const char *name, struct buf *content)
{
    struct file_name file;

    snprintf(file.text, sizeof(file.text), "%s", name);
    assert_ok(disk_read_all(&(struct disk){rig->env}, file, content));
}

static void overwrite(struct rig *rig, const char *name, size_t offset, struct slice bytes)
{
    int fd = assert_ok(rig->ops.open(rig->env, name, OPEN_UPDATE));

    assert_ok(rig->ops.write(rig->env, fd, bytes, offset));
    rig->ops.close(rig->env, fd);
}

/* Spoils the first place where the file has `word`. */
static void spoil(struct rig *rig, const char *name, const char *word)
{
    struct buf content = {0};

    read_file(rig, name, &content);
    const char *found = memmem(content.data, content.len, word, strlen(word));
    assert_non_null(found);
    overwrite(rig, name, (size_t)(found - content.data), SLICE("?"));
    buf_release(&content);
}

static void a_torn_tail_is_dropped_with_all_that_follows(void **state)
{
    struct rig *rig = *state;

    put(rig, "d:synced");
    assert_ok(store_sync(rig->store));
    put(rig, "d:torn");
    put(rig, "d:late");
    rig_kill(rig);
    spoil(rig, LOG, "d:torn");

    /* A record of the same size takes the torn one's place, and must not revive the next. */
    assert_ok(rig_open(rig));
    put(rig, "d:next");
    rig_kill(rig);
    assert_ok(rig_open(rig));
    assert_non_null(rig_get(rig, table, "r", "d:synced"));
    assert_non_null(rig_get(rig, table, "r", "d:next"));
    assert_null(rig_get(rig, table, "r", "d:torn"));
    assert_null(rig_get(rig, table, "r", "d:late"));
}

static void damage_to_the_last_record_is_known_once_the_timer_has_run(void **state)
{
    struct rig *rig = *state;

    put(rig, "d:last");
    rig_settle(rig);
    rig_kill(rig);
    spoil(rig, LOG, "d:last");
    assert_refused(rig_open(rig), EIO, LOG " is damaged at offset 16");
    assert_non_null(strstr(error_message(), "rowfs salvage"));
}

static void a_missing_log_is_noticed(void **state)
{
    struct rig *rig = *state;

    put(rig, "d:q");
    rig_kill(rig);
    assert_ok(rig->ops.remove(rig->env, LOG));
    assert_refused(rig_open(rig), EIO, LOG " is missing");
}

static void either_copy_of_the_manifest_will_do(void **state)
{
    struct rig *rig = *state;

    put(rig, "d:q");
    rig_kill(rig);
    for (int round = 0; round < 2; round++) {
        spoil(rig, MANIFEST_NAME, "auto_families");
        assert_ok(rig_open(rig));
        assert_non_null(rig_get(rig, table, "r", "d:q"));
        rig_kill(rig);
    }
    spoil(rig, MANIFEST_NAME, "auto_families");
    spoil(rig, MANIFEST_NAME, "auto_families");
    assert_refused(rig_open(rig), EIO, MANIFEST_NAME " is damaged");
}

static void a_newer_format_is_refused_untouched(void **state)
{
    struct rig *rig = *state;
    struct buf logs[2] = {0};
    char header[HEADER_SIZE] = "rowfsMAN";

    put(rig, "d:q");
    rig_kill(rig);
    store_u32(header + 8, FORMAT_VERSION + 1);
    store_u32(header + 12, (uint32_t)checksum(slice_of(header, 12), 0, 0));
    overwrite(rig, MANIFEST_NAME, 0, slice_of(header, sizeof(header)));

    read_file(rig, LOG, &logs[0]);
    assert_refused(rig_open(rig), EPROTONOSUPPORT, "use a newer rowfs");
    read_file(rig, LOG, &logs[1]);
    assert_slice(buf_slice(&logs[1]), buf_slice(&logs[0]));
    buf_release(&logs[0]);
    buf_release(&logs[1]);
}

static void files_that_the_manifest_does_not_name_are_removed(void **state)
{
    struct rig *rig = *state;

    put(rig, "d:q");
    rig_close(rig);
    rig->ops.close(rig->env, assert_ok(rig->ops.open(rig->env, "000099.sf", OPEN_CREATE)));
    rig->ops.close(rig->env, assert_ok(rig->ops.open(rig->env, "notes.sf", OPEN_CREATE)));
    assert_ok(rig_open(rig));
    assert_int_equal(rig_count_files(rig, "000099.sf"), 0);
    assert_int_equal(rig_count_files(rig, ".sf"), 2);
    assert_int_equal(rig_stats(rig, 0).memstore_bytes, 0);
}

static void the_expiry_clock_does_not_go_back(void **state)
{
    struct rig *rig = *state;

    assert_ok(rig_alter(rig, table, "d:ttl=1h"));
    put(rig, "d:old");
    rig_admin(rig, table, ADMIN_FLUSH, "");
    rig->now_ms += 7200000;
    assert_null(rig_get(rig, table, "r", "d:old"));

    rig->now_ms = RIG_EPOCH_MS;
    rig_close(rig);
    assert_ok(rig_open(rig));
    assert_null(rig_get(rig, table, "r", "d:old"));
    put(rig, "d:new");
    assert_non_null(rig_get(rig, table, "r", "d:new"));
}

static void the_directory_is_locked(void **state)
{
    struct rig *rig = *state;
    struct env *second;

    assert_refused(env_open_directory(rig->path, false, &second), EBUSY, "in use");
    assert_refused(env_open_directory(rig->path, true, &second), EBUSY, "in use");
}

static void an_idle_family_does_not_pin_the_log(void **state)
{
    struct rig *rig = *state;
    char value[1000] = "";

    assert_ok(store_configure(rig->store, SLICE("memstore_size=256K\nflush_size=32K")));
    put(rig, "idle:q");
    for (int i = 0; i < 3000; i++) {
        assert_ok(rig_write(rig, MUTATION_PUT, table, "r", "d:q", slice_of(value, sizeof(value))));
        rig_settle(rig);
        assert_true(rig_stats(rig, 0).log_size < 600 * KIB);
    }
}

enum {
    SYNCED_WRITERS = 8
};

static atomic_int syncs;

/* The first sync ends only when every writer has appended, so one more must do for all of them. */
static int wait_for_all_writers(struct env *env, int fd, enum sync_site site)
{
    struct rig *rig = container_of(env->ops, struct rig, ops);

    (void)fd;
    syncs += site == SYNC_LOG;
    while (site == SYNC_LOG && rig_stats(rig, table).puts < SYNCED_WRITERS)
        usleep(1000);
    return 0;
}

static void *put_once(void *rig)
{
    put(rig, "d:q");
    return NULL;
}

static void writers_share_a_sync(void **state)
{
    struct rig *rig = *state;
    pthread_t threads[SYNCED_WRITERS];

    assert_ok(store_configure(rig->store, SLICE("durability=sync")));
    rig->ops.sync = wait_for_all_writers;
    for (int i = 0; i < SYNCED_WRITERS; i++)
        assert_ok(thread_start(&threads[i], "writer", put_once, rig));
    for (int i = 0; i < SYNCED_WRITERS; i++)
        pthread_join(threads[i], NULL);
    assert_in_range(syncs, 1, 3);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, rig_tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_torn_tail_is_dropped_with_all_that_follows),
        TEST(damage_to_the_last_record_is_known_once_the_timer_has_run),
        TEST(a_missing_log_is_noticed),
        TEST(either_copy_of_the_manifest_will_do),
        TEST(a_newer_format_is_refused_untouched),
        TEST(files_that_the_manifest_does_not_name_are_removed),
        TEST(the_expiry_clock_does_not_go_back),
        TEST(the_directory_is_locked),
        TEST(an_idle_family_does_not_pin_the_log),
        TEST(writers_share_a_sync),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
