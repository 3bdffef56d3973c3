#include "tests/support/check.h"

#include "engine/model/column_set.h"

enum {
    COLUMNS_MAX = 12,
};

/* In byte order. Many are prefixes of others. */
static const char *const families[] = {"d", "dd", "e"};
static const char *const qualifiers[] = {"", "a", "aa", "ab", "aba", "b", "b\xff", "c"};

static struct column random_column(struct rng *rng)
{
    return (struct column){slice_str(families[rng_below(rng, ARRAY_SIZE(families))]),
                           slice_str(qualifiers[rng_below(rng, ARRAY_SIZE(qualifiers))]),
                           rng_one_in(rng, 4) ? COLUMN_PREFIX : COLUMN_EXACT};
}

static void check_lookup(struct column_set *set, const struct column *columns, size_t count,
                         struct slice family, struct slice qualifier)
{
    const struct column *found = column_set_find(set, family, qualifier);

    assert_int_equal(found != NULL, columns_include(columns, count, family, qualifier));
    if (found) {
        assert_in_range(found - columns, 0, count - 1);
        assert_true(column_matches(found, family, qualifier));
    }
}

static void a_set_finds_what_a_walk_of_its_columns_finds(void **state)
{
    struct column columns[COLUMNS_MAX];
    const struct column *space[COLUMNS_MAX];

    (void)state;
    for (uint64_t seed = 1; seed <= SEEDS_ON_ONE_THREAD(3000); seed++) {
        struct rng rng = {seed};
        size_t count = 1 + rng_below(&rng, COLUMNS_MAX);

        for (size_t i = 0; i < count; i++)
            columns[i] = random_column(&rng);

        struct column_set set = column_set_of(columns, count, space);
        for (int i = 0; i < 30; i++) {
            struct column cell = random_column(&rng);
            struct column_set in_family = column_set_in_family(set, cell.family);

            check_lookup(&set, columns, count, cell.family, cell.qualifier);
            check_lookup(&in_family, columns, count, cell.family, cell.qualifier);
        }
        for (size_t f = 0; f < ARRAY_SIZE(families); f++) {
            for (size_t q = 0; q < ARRAY_SIZE(qualifiers); q++)
                check_lookup(&set, columns, count, slice_str(families[f]),
                             slice_str(qualifiers[q]));
        }
    }
}

static void a_miss_names_the_next_column_to_seek(void **state)
{
    const struct column columns[] = {
        {SLICE("d"), SLICE("m"), COLUMN_EXACT},
        {SLICE("d"), SLICE("ca"), COLUMN_EXACT},
        {SLICE("d"), SLICE("c"), COLUMN_PREFIX},
    };
    const struct column *space[ARRAY_SIZE(columns)];
    struct column_set set = column_set_of(columns, ARRAY_SIZE(columns), space);

    (void)state;
    assert_null(column_set_find(&set, SLICE("d"), SLICE("d")));
    assert_ptr_equal(set.sorted[set.expected], &columns[0]);
    assert_null(column_set_find(&set, SLICE("d"), SLICE("a")));
    assert_ptr_equal(set.sorted[set.expected], &columns[2]);
    assert_null(column_set_find(&set, SLICE("d"), SLICE("ma")));
    assert_int_equal(set.expected, set.count);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_set_finds_what_a_walk_of_its_columns_finds),
        cmocka_unit_test(a_miss_names_the_next_column_to_seek),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
