/* Random histories on several tables at once, beside the background threads. It takes a seed. */
#include "tests/unit/local/subject.h"

#include "engine/base/task.h"

enum {
    WORKERS = 3
};

static uint64_t first_seed = 1;

/* The clock moves only between steps, so that each model knows the time its table saw. */
static pthread_rwlock_t clock_lock = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
static atomic_bool workers_are_done;

static void *work_on_own_table(void *arg)
{
    struct subject *s = arg;

    for (int step = 0; step < SUBJECT_STEPS; step++) {
        pthread_rwlock_rdlock(&clock_lock);
        subject_step(s);
        pthread_rwlock_unlock(&clock_lock);
        if (pick(s, 20) == 0) {
            pthread_rwlock_wrlock(&clock_lock);
            s->rig->now_ms += (int64_t)pick(s, 30);
            pthread_rwlock_unlock(&clock_lock);
        }
    }
    return NULL;
}

/* Whatever the others are doing, a moment reads the same twice. */
static void *read_every_table(void *arg)
{
    struct subject *subjects = arg;
    struct store *store = subjects[0].rig->store;
    struct buf texts[2] = {0};

    for (size_t turn = 0; !workers_are_done; turn++) {
        struct scan scan = {.table = subjects[turn % WORKERS].table, .max_versions = ALL_VERSIONS};

        assert_ok(store_read_view_begin(store, &scan.read_view));
        for (int i = 0; i < 2; i++) {
            buf_clear(&texts[i]);
            assert_ok(scan_to_text(store, &scan, &texts[i]));
        }
        store_read_view_end(store, scan.read_view);
        assert_slice(buf_slice(&texts[0]), buf_slice(&texts[1]));
    }
    buf_release(&texts[0]);
    buf_release(&texts[1]);
    return NULL;
}

static void each_table_matches_its_model(void **state)
{
    struct rig *rig = subject_rig_start(false);
    struct subject subjects[WORKERS];
    pthread_t workers[WORKERS];
    pthread_t reader;

    (void)state;
    for (int i = 0; i < WORKERS; i++)
        subject_start(&subjects[i], rig, first_seed + (uint64_t)i, (char[]){(char)('a' + i), 0});
    for (int i = 0; i < WORKERS; i++)
        assert_ok(thread_start(&workers[i], "worker", work_on_own_table, &subjects[i]));
    assert_ok(thread_start(&reader, "reader", read_every_table, subjects));

    for (int i = 0; i < WORKERS; i++)
        pthread_join(workers[i], NULL);
    workers_are_done = true;
    pthread_join(reader, NULL);
    for (int i = 0; i < WORKERS; i++)
        subject_end(&subjects[i]);
    rig_end(rig);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(each_table_matches_its_model)};

    if (argc == 2)
        first_seed = strtoull(argv[1], NULL, 10);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
