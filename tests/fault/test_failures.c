/*
 * Fails the Nth I/O call, or the Nth allocation, of each workload, for every N.
 *
 * A step that fails must say why and change nothing, and then succeed when tried again. Only a
 * failure of the disk itself may turn the store read-only instead. Either way, no promise made
 * before or afterwards may be broken by a kill or a power cut.
 */
#include "tests/fault/run.h"

enum {
    STEPS_AFTER_FAULT = 3
};

struct fault {
    int code;
    bool persists; /* every later call of the step fails too */

    size_t countdown;
    bool is_armed;
    bool has_struck;
    bool struck_sync;
    size_t runs;
};

static struct fault fault;

static bool strikes(void)
{
    if (!fault.is_armed || (fault.has_struck ? !fault.persists : --fault.countdown > 0))
        return false;
    fault.has_struck = true;
    return true;
}

static int fail_call(enum sim_call call, void *arg)
{
    bool may_need_room = call == CALL_WRITE || call == CALL_SYNC;

    (void)arg;
    if (fault.code == ENOMEM || (fault.code == ENOSPC && !may_need_room) || !strikes())
        return 0;
    fault.struck_sync |= call == CALL_SYNC;
    return -fault.code;
}

static int check_crashes(struct run *run)
{
    struct sim *cut = sim_after_power_cut(run->machine.sim, fault.runs);
    int rc = check_recovery(run->golden, cut, run_span(run, true));

    sim_free(cut);
    machine_kill(&run->machine);
    /* A sync that failed took with it what a kill would have spared. */
    return rc < 0 ? rc
                  : check_recovery(run->golden, run->machine.sim, run_span(run, fault.struck_sync));
}

static bool is_read_only(struct machine *machine)
{
    int rc = store_reserve(machine->store, 1);

    if (rc == 0)
        store_reserve(machine->store, -1);
    return rc == -EROFS;
}

/* Returns 1 if the run can go on. */
static int check_refusal(struct run *run, int rc)
{
    struct machine *machine = &run->machine;
    struct span span = run_span(run, false);
    bool may_break = fault.code == EIO || fault.struck_sync;

    if (rc != -fault.code && !(rc == -EROFS && may_break))
        return fail_within(-EBROKEN_PROMISE, "it fails with '%s'", strerror(-rc));
    if (!error_message()[0])
        return fail(EBROKEN_PROMISE, "it fails without a reason");
    if (!machine->store)
        return !fault.struck_sync;

    bool is_broken = is_read_only(machine);
    if (is_broken && !may_break)
        return fail_within(-EBROKEN_PROMISE, "writes do not resume");
    if (!is_broken)
        span.most = span.least;
    rc = check_state(run->golden, machine, &span);
    if (rc == 0 && !is_broken && fault.code == ENOSPC) {
        struct sim *killed = sim_after_kill(machine->sim, fault.runs);

        rc = check_recovery(run->golden, killed, span);
        sim_free(killed);
    }
    return rc < 0 ? rc : !is_broken;
}

static int run_into_fault(struct run *run)
{
    int rc = 0;

    while (rc == 0 && !fault.has_struck && run->done < run->golden->count) {
        error_clear();
        fault.is_armed = true;
        rc = run_step(run);
        fault.is_armed = false;
    }
    if (!fault.has_struck)
        return assert_ok(rc);

    rc = rc < 0 ? check_refusal(run, rc) : !is_read_only(&run->machine);
    for (int i = 0; i < STEPS_AFTER_FAULT && rc > 0 && run->done < run->golden->count; i++)
        rc = run_step(run) < 0 ? fail_within(-EBROKEN_PROMISE, "a later step fails") : 1;
    return rc < 0 ? rc : check_crashes(run);
}

static int sweep_workload(const struct golden *golden, void *arg)
{
    int rc = 0;

    (void)arg;
    for (size_t n = 1; rc == 0 && (n == 1 || fault.has_struck); n++) {
        struct run run = run_begin(golden);

        fault = (struct fault){fault.code, fault.persists, n, .runs = fault.runs + 1};
        run.machine.sim->before_call = fail_call;
        run.machine.sim->rng.state += n;
        rc = run_into_fault(&run);
        if (rc < 0)
            error_prefix("fault %zu, after %zu steps", n, run.done);
        machine_end(&run.machine);
    }
    return rc;
}

static void sweep(int code, bool persists)
{
    fault = (struct fault){code, persists};
    mem_set_fault_hook(code == ENOMEM ? strikes : NULL);
    assert_ok(for_each_golden(1, sweep_workload, NULL));
    print_message("%zu runs\n", fault.runs);
    assert_true(fault.runs > 10 * workload_count);
}

static void any_call_may_fail(void **state)
{
    (void)state;
    sweep(EIO, false);
}

static void the_disk_may_die_at_any_call(void **state)
{
    (void)state;
    sweep(EIO, true);
}

static void any_call_may_find_no_room(void **state)
{
    (void)state;
    sweep(ENOSPC, false);
}

static void the_disk_may_fill_at_any_call(void **state)
{
    (void)state;
    sweep(ENOSPC, true);
}

static void any_allocation_may_fail(void **state)
{
    (void)state;
    sweep(ENOMEM, false);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_call_may_fail),
        cmocka_unit_test(the_disk_may_die_at_any_call),
        cmocka_unit_test(any_call_may_find_no_room),
        cmocka_unit_test(the_disk_may_fill_at_any_call),
        cmocka_unit_test(any_allocation_may_fail),
    };

    return cmocka_run_group_tests(tests, silence_reports, NULL);
}
