/*
 * Random histories on the engine and on the model, which must agree after every step. Run it with
 * a first seed and a count to try others: test_model 1000 500.
 */
#include "tests/unit/local/subject.h"

#include <inttypes.h>

static uint64_t first_seed = 1;
static uint64_t seed_count = SEEDS_ON_ONE_THREAD(24);
static uint64_t running_seed;

static int name_the_seed(void **state)
{
    (void)state;
    if (running_seed)
        print_error("the seed was %" PRIu64 "\n", running_seed);
    return 0;
}

static void the_engine_matches_the_model(void **state)
{
    (void)state;
    for (running_seed = first_seed; running_seed < first_seed + seed_count; running_seed++) {
        struct rig *rig = subject_rig_start(true);
        struct subject s;

        subject_start(&s, rig, running_seed, "t");
        for (int step = 0; step < SUBJECT_STEPS; step++) {
            subject_step(&s);
            if (pick(&s, 3) == 0)
                rig->now_ms += (int64_t)pick(&s, pick(&s, 100) ? 8 : 1500);
            if (pick(&s, 6) == 0)
                assert_ok(local_step(rig->local));
            if (pick(&s, 150) == 0)
                subject_reopen(&s);
        }
        subject_end(&s);
        rig_end(rig);
    }
    running_seed = 0;
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(the_engine_matches_the_model, name_the_seed),
    };

    if (argc == 3) {
        first_seed = strtoull(argv[1], NULL, 10);
        seed_count = strtoull(argv[2], NULL, 10);
    }
    return cmocka_run_group_tests(tests, NULL, NULL);
}
