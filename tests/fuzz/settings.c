/* The input is settings, or a schema. What a store accepts it must read back after a restart. */
#include "tests/fuzz/target.h"

#include "tests/fault/digest.h"

static int create(struct store *store, struct slice lines)
{
    struct schema *draft = schema_new();

    assert_non_null(draft);
    assert_ok(schema_set_name(draft, SLICE("t")));
    int rc = schema_apply(draft, lines);
    if (rc == 0)
        rc = store_create(store, draft, NULL);
    schema_unref(draft);
    return rc;
}

static int run(struct slice lines)
{
    struct machine machine = {&(struct workload){0}, sim_new(0)};
    uint64_t before;
    uint64_t after;

    assert_ok(machine_open(&machine));
    int rc = store_configure(machine.store, lines);
    if (rc < 0)
        rc = create(machine.store, lines);
    if (rc == 0) {
        assert_ok(digest_store(machine.store, &before));
        machine_kill(&machine);
        assert_ok(machine_open(&machine));
        assert_ok(digest_store(machine.store, &after));
        assert_int_equal(after, before);
    }
    machine_end(&machine);
    return rc;
}

static const struct slice examples[] = {
    EXAMPLE("handlers=4\ncache_size=1M\ndurability=sync\n# a comment\nsync_interval=20ms\n"),
    EXAMPLE("hbase.hregion.memstore.flush.size=1048576\nmajor_compaction_interval=0\n"),
    EXAMPLE("a:versions=5\na:min_versions=1\na:ttl=90s\nb:keep_deleted=forever\nb:bloom=rowcol\n"),
    EXAMPLE("a:in_memory=true\nindex=a:x,a:y%20z\nsearch=a:t\nsplits=keys:a,b%2C,c\n"),
    EXAMPLE("salt=4\nflush_size=default\nauto_families=false\nobservers=none\n"),
    EXAMPLE("splits=hex:16"),
    {0},
};

const struct target settings_target = {"settings", run, examples};
