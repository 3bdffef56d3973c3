/* A disk that really runs out of room, at many sizes, and filled by the store or by a stranger. */
#include "tests/fault/run.h"

#include <stdio.h>

enum {
    VALUE_BYTES = 3000,
    SIZES = 12,
};

struct disk_test {
    struct workload workload;
    struct machine machine;
    struct rng rng;
    uint64_t big, small;
    size_t rows; /* that were accepted */
};

static uint64_t create(struct machine *machine, const char *name)
{
    uint64_t table = 0;

    assert_ok(step_run(&(struct step){DO_CREATE, name, "a:versions=1"}, machine, 0, NULL));
    assert_ok(machine_find(machine, slice_str(name), &table));
    return table;
}

static void begin(struct disk_test *test, uint64_t seed)
{
    *test = (struct disk_test){
        .workload = {"full disk", seed % 2 ? "memstore_size=128K" : ""},
        .machine = {&test->workload, sim_new(seed)},
        .rng = {seed},
    };
    test->machine.sim->capacity = 768 * KIB + rng_below(&test->rng, 2 * MIB);
    assert_ok(machine_open(&test->machine));
    test->big = create(&test->machine, "big");
    test->small = create(&test->machine, "small");
}

static int write_row(struct disk_test *test, enum mutation_kind kind, uint64_t table, size_t number,
                     int64_t reserved)
{
    uint64_t noise[VALUE_BYTES / sizeof(uint64_t)];
    char row[24];

    snprintf(row, sizeof(row), "%06zu", number);
    for (size_t i = 0; i < ARRAY_SIZE(noise); i++)
        noise[i] = rng_next(&test->rng);

    struct mutation mutation = {kind, table, slice_str(row), SLICE("a"), .version = VERSION_NEXT};
    struct batch batch = batch_of(&mutation, 1);
    if (kind == MUTATION_PUT)
        mutation.value = slice_of(noise, sizeof(noise));
    batch.reserved = reserved;
    int rc = store_write(test->machine.store, &batch);
    batch_release(&batch);
    return rc;
}

/* Background work may find no room either, and is then put off. */
static void do_background_work(struct disk_test *test)
{
    test->machine.sim->now_ms += 100;

    int rc = machine_settle(&test->machine);
    if (rc < 0)
        assert_refused(rc, ENOSPC, "");
}

static void write_until_full(struct disk_test *test)
{
    int rc;

    while ((rc = write_row(test, MUTATION_PUT, test->big, test->rows, 0)) == 0) {
        assert_true(++test->rows * VALUE_BYTES < test->machine.sim->capacity);
        do_background_work(test);
    }
    assert_refused(rc, ENOSPC, "");
}

static void let_a_stranger_take_the_rest(struct disk_test *test)
{
    struct sim *sim = test->machine.sim;

    sim->capacity = sim_used_bytes(sim);
}

static size_t count_rows(struct disk_test *test, uint64_t table)
{
    struct scan scan = {table};
    struct cursor *cursor;
    struct cell cell;
    size_t count = 0;

    assert_ok(store_scan(test->machine.store, &scan, &cursor));
    while (assert_ok(cursor_next(cursor, &cell)))
        count++;
    cursor_close(cursor);
    return count;
}

static void drop_and_resume(struct disk_test *test)
{
    assert_int_equal(count_rows(test, test->big), test->rows);
    assert_ok(store_admin(test->machine.store, test->big, ADMIN_DROP, SLICE("")));
    for (size_t i = 0; i < 10; i++)
        assert_ok(write_row(test, MUTATION_PUT, test->small, i, 0));
    assert_ok(machine_close(&test->machine));
    assert_ok(machine_open(&test->machine));
    assert_int_equal(count_rows(test, test->small), 10);
    machine_end(&test->machine);
}

static void dropping_a_table_lets_writes_resume(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < SIZES; seed++) {
        struct disk_test test;

        begin(&test, seed);
        write_until_full(&test);
        assert_true(test.rows * VALUE_BYTES > test.machine.sim->capacity / 4);
        drop_and_resume(&test);
    }
}

static void deletes_and_drops_need_no_free_room(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < SIZES; seed++) {
        struct disk_test test;

        begin(&test, seed);
        write_until_full(&test);
        let_a_stranger_take_the_rest(&test);
        for (int i = 0; i < 50; i++) {
            assert_ok(write_row(&test, MUTATION_DELETE_ROW, test.big, --test.rows, 0));
            do_background_work(&test);
            let_a_stranger_take_the_rest(&test);
        }
        assert_ok(store_admin(test.machine.store, test.big, ADMIN_DROP, SLICE("")));
        machine_end(&test.machine);
    }
}

static void a_reservation_is_honoured_on_a_full_disk(void **state)
{
    const int64_t bytes = VALUE_BYTES + 2 * STORE_RESERVE_PER_MUTATION;

    (void)state;
    for (uint64_t seed = 0; seed < SIZES; seed++) {
        struct disk_test test;

        begin(&test, seed);
        assert_ok(store_reserve(test.machine.store, 10 * bytes));
        write_until_full(&test);
        for (int i = 0; i < 10; i++) {
            let_a_stranger_take_the_rest(&test);
            assert_ok(write_row(&test, MUTATION_PUT, test.big, test.rows++, bytes));
            assert_ok(store_reserve(test.machine.store, -bytes));
            do_background_work(&test);
        }
        assert_int_equal(count_rows(&test, test.big), test.rows);
        machine_end(&test.machine);
    }
}

static void a_store_on_a_full_disk_closes_and_opens(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < SIZES; seed++) {
        struct disk_test test;

        begin(&test, seed);
        write_until_full(&test);
        let_a_stranger_take_the_rest(&test);
        if (seed % 4 < 2)
            machine_kill(&test.machine);
        assert_ok(machine_close(&test.machine));
        let_a_stranger_take_the_rest(&test);
        assert_ok(machine_open(&test.machine));
        assert_int_equal(count_rows(&test, test.big), test.rows);
        assert_ok(store_admin(test.machine.store, test.big, ADMIN_DROP, SLICE("")));
        machine_end(&test.machine);
    }
}

static void a_stranger_fills_it_while_all_is_in_the_log(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < SIZES; seed++) {
        struct disk_test test;

        begin(&test, seed);
        test.machine.sim->capacity = GIB;
        while (test.rows < 200 + 20 * seed)
            assert_ok(write_row(&test, MUTATION_PUT, test.big, test.rows++, 0));
        let_a_stranger_take_the_rest(&test);
        write_until_full(&test);
        let_a_stranger_take_the_rest(&test);
        drop_and_resume(&test);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(dropping_a_table_lets_writes_resume),
        cmocka_unit_test(deletes_and_drops_need_no_free_room),
        cmocka_unit_test(a_reservation_is_honoured_on_a_full_disk),
        cmocka_unit_test(a_store_on_a_full_disk_closes_and_opens),
        cmocka_unit_test(a_stranger_fills_it_while_all_is_in_the_log),
    };

    return cmocka_run_group_tests(tests, silence_reports, NULL);
}
