/* What is special about a cluster. That it otherwise acts as the engine does is test_histories.c.
 */
#include "tests/hbase/cluster.h"

#include <inttypes.h>
#include <stdio.h>

#include "engine/base/task.h"
#include "engine/base/units.h"

#define S slice_str

static struct store *store;
static uint64_t modern;  /* shared by the tests, each of which keeps to rows of its own */
static uint64_t classic; /* the same, with HBase's default rules */
static struct buf text;

static struct mutation put(uint64_t table, const char *row, const char *qualifier, int64_t version,
                           const char *value)
{
    return (struct mutation){MUTATION_PUT, table, S(row), S("d"), S(qualifier), S(value), version};
}

static struct mutation as(enum mutation_kind kind, struct mutation mutation)
{
    mutation.kind = kind;
    return mutation;
}

static int write_one(struct mutation mutation)
{
    struct batch batch = batch_of(&mutation, 1);

    return store_write(store, &batch);
}

static struct slice value_in(struct store *from, uint64_t table, const char *row,
                             const char *qualifier, struct buf *value)
{
    struct cell cell;
    int found = assert_ok(
        store_get(from, &(struct get){table, NULL, S(row), S("d"), S(qualifier)}, &cell, value));

    return found ? cell.value : S("(none)");
}

static struct slice value_of(uint64_t table, const char *row, const char *qualifier)
{
    return value_in(store, table, row, qualifier, &text);
}

static struct slice history_of(uint64_t table, const char *row)
{
    describe_scan(
        store,
        &(struct scan){table, .rows.start = S(row), .one_row = true, .max_versions = ALL_VERSIONS},
        &text);
    return buf_slice(&text);
}

static size_t count_cells(const struct scan *scan)
{
    size_t count = 0;

    describe_scan(store, scan, &text);
    for (size_t i = 0; i < text.len; i++)
        count += text.data[i] == '\n';
    return count;
}

static int apply_lines(struct schema *draft, void *lines)
{
    return schema_apply(draft, S(lines));
}

static int alter(uint64_t table, const char *lines)
{
    return store_alter(store, table, apply_lines, (void *)lines);
}

static const struct schema *seen_by(struct store *other, uint64_t table)
{
    const struct schema *ours;
    const struct schema *theirs;

    assert_ok(store_schema(store, table, &ours));
    assert_ok(store_find(other, 0, S(ours->name), &theirs));
    schema_unref(ours);
    return theirs;
}

static void a_schema_survives_the_trip(void **state)
{
    struct schema *draft =
        unique_draft("a:versions=7\na:min_versions=2\na:ttl=90s\na:bloom=rowcol\n"
                     "a:keep_deleted=90s\nb:compression=none\nb:in_memory=true\n"
                     "b:block_size=16K\nb:keep_deleted=forever\nsplits=keys:m,%00\n"
                     "auto_families=false\nflush_size=3M\ncompaction_min=5\n");
    struct store *other = cluster_open("");
    struct region_list regions;
    struct buf expected = {0};
    uint64_t table;

    (void)state;
    assert_ok(schema_set_name(draft, S("space:trip")));
    assert_ok(schema_set_attribute(draft, "observers", S("x,y")));
    draft->mode = 0710;
    draft->uid = 4000000000U;
    assert_ok(store_create(store, draft, &table));
    assert_refused(store_create(other, draft, NULL), EEXIST, "exists");

    const struct schema *seen = seen_by(other, table);
    buf_clear(&text);
    schema_format(draft, NULL, &expected);
    schema_format(seen, NULL, &text);
    assert_slice(buf_slice(&text), buf_slice(&expected));
    assert_text(schema_attribute(seen, "observers"), "x,y");
    assert_true(seen->mode == 0710 && seen->uid == draft->uid);

    assert_ok(store_regions(store, table, &regions));
    assert_int_equal(regions.count, 3);
    assert_slice(regions.items[1].rows.start, SLICE("\0"));
    assert_text(regions.items[1].rows.stop, "m");

    assert_ok(store_admin(store, table, ADMIN_DROP_IF_EMPTY, S("")));
    assert_refused(
        store_get(other, &(struct get){seen->id, NULL, S("r"), S("a")}, &(struct cell){0}, &text),
        ENOENT, "table");
    region_list_release(&regions);
    buf_release(&expected);
    schema_unref(seen);
    schema_unref(draft);
    store_close(other);
}

static int drop_d(struct schema *draft, void *arg)
{
    (void)arg;
    return schema_drop_family(draft, S("d"));
}

static void a_table_gains_and_loses_its_only_family(void **state)
{
    uint64_t table = create_table(store, "");
    struct store *other = cluster_open("cache_ttl=1h");

    (void)state;
    assert_int_equal(count_cells(&(struct scan){table}), 0);
    assert_ok(write_one(put(table, "r", "q", 5, "x")));
    assert_refused(store_admin(store, table, ADMIN_DROP_IF_EMPTY, S("")), ENOTEMPTY, "rows");
    assert_ok(store_admin(store, table, ADMIN_TRUNCATE, S("")));
    assert_text(history_of(table, "r"), "");
    assert_ok(write_one(put(table, "r", "q", 5, "y")));

    const struct schema *stale = seen_by(other, table);
    assert_int_equal(stale->family_count, 1);
    assert_ok(store_alter(store, table, drop_d, NULL));
    assert_text(value_in(other, stale->id, "r", "q", &text), "(none)");
    schema_unref(stale);
    store_close(other);
}

static int rename_table(struct schema *draft, void *name)
{
    return schema_set_name(draft, S(name));
}

static void what_a_cluster_lacks_is_refused(void **state)
{
    struct mutation two_rows[] = {put(modern, "no1", "q", 1, "x"), put(modern, "no2", "q", 1, "x")};
    struct batch batch = batch_of(two_rows, 2);
    char long_key[32002] = {0};

    (void)state;
    assert_refused(store_write(store, &batch), EOPNOTSUPP, "several rows");
    batch.count = 1;
    assert_ok(batch_require(&batch, &(struct condition){CONDITION_ROW_WIDTH, modern, S("no1")}));
    assert_refused(store_write(store, &batch), EOPNOTSUPP, "one column");
    assert_text(history_of(modern, "no1"), "");
    batch_release(&batch);

    assert_refused(store_admin(store, modern, ADMIN_SNAPSHOT, S("s")), EOPNOTSUPP, "snapshots");
    assert_refused(store_admin(store, modern, ADMIN_SPLIT, S("")), EOPNOTSUPP, "split");
    assert_refused(store_alter(store, modern, rename_table, (void *)"t2"), EOPNOTSUPP, "rename");
    assert_refused(store_configure(store, S("handlers=2")), EOPNOTSUPP, "-o");
    assert_refused(alter(modern, "d:ttl=1500ms"), EINVAL, "whole seconds");
    assert_refused(alter(modern, "d:keep_deleted=1h"), EOPNOTSUPP, "forever");
    assert_refused(alter(modern, "flush_size=1K"), EINVAL, "too small");
    memset(long_key, 'k', sizeof(long_key) - 1);
    assert_refused(write_one(put(modern, long_key, "q", 1, "x")), ENAMETOOLONG, "32000");
}

static void the_largest_cell_fits(void **state)
{
    struct settings settings;
    struct cell cell;

    (void)state;
    store_settings(store, &settings);

    char *bytes = mem_zalloc((size_t)settings.max_value_size);
    struct mutation m = put(modern, "", "", VERSION_NEXT, "");
    assert_non_null(bytes);
    m.row = slice_of(bytes, 32000);
    m.qualifier = slice_of(bytes, KEY_MAX);
    m.value = slice_of(bytes, (size_t)settings.max_value_size);
    assert_ok(write_one(m));
    assert_true(assert_ok(
        store_get(store, &(struct get){modern, NULL, m.row, m.family, m.qualifier}, &cell, &text)));
    assert_true(slice_equal(cell.value, m.value));
    m.value = S("x");
    assert_refused(write_one(as(MUTATION_APPEND, m)), EFBIG, "max_value_size");
    assert_ok(write_one(as(MUTATION_DELETE_ROW, m)));
    free(bytes);
}

static void a_classic_delete_hides_no_later_write(void **state)
{
    int64_t future = store_now_ms(store) + 3600000;

    (void)state;
    assert_ok(write_one(put(classic, "rm", "q", future, "old")));
    for (int i = 0; i < 12; i++) {
        struct mutation m = put(classic, "rm", "q", VERSION_NEXT, "x");

        assert_ok(write_one(as(MUTATION_DELETE_COLUMN + i % 3, m)));
        assert_text(value_of(classic, "rm", "q"), "(none)");
        assert_ok(write_one(m));
        assert_text(value_of(classic, "rm", "q"), "x");
    }

    struct mutation old = put(classic, "rm", "q", 5, "moved back");
    assert_ok(write_one(as(MUTATION_DELETE_COLUMN, old)));
    if (!cluster_is_served())
        assert_refused(write_one(old), ERANGE, "major compaction");
    old.skip_if_invisible = true;
    assert_ok(write_one(old));
    assert_text(value_of(classic, "rm", "q"), "moved back");
}

static void a_version_that_was_pushed_out_stays_out(void **state)
{
    (void)state;
    for (int version = 1; version <= 5; version++)
        assert_ok(write_one(put(classic, "out", "q", version, "x")));
    assert_int_equal(count_cells(&(struct scan){classic, .rows.start = S("out"), .one_row = true,
                                                .versions.before = 3}),
                     0);
    assert_ok(write_one(as(MUTATION_DELETE_VERSION, put(classic, "out", "q", 4, ""))));
    assert_text(history_of(classic, "out"), "out/d:q@5=x\nout/d:q@3=x\n");
}

/* HBase 2.6 mishandles deletes of this column under NEW_VERSION_BEHAVIOR. */
static void the_empty_qualifier_is_deleted_safely(void **state)
{
    (void)state;
    for (int version = 1; version <= 3; version++)
        assert_ok(write_one(put(modern, "empty", "", version, "x")));
    assert_ok(write_one(as(MUTATION_DELETE_VERSION, put(modern, "empty", "", 2, ""))));
    assert_text(history_of(modern, "empty"), "empty/d:@3=x\nempty/d:@1=x\n");
    assert_ok(write_one(as(MUTATION_DELETE_ROW, put(modern, "empty", "", 0, ""))));
    assert_text(history_of(modern, "empty"), "");
    assert_ok(write_one(put(modern, "empty", "", 9, "y")));
    assert_text(history_of(modern, "empty"), "empty/d:@9=y\n");
}

enum {
    RIVALS = 3,
    ROUNDS = 30,
};

/* Adds 1 or takes it away, so that the counter keeps coming back to values it has had. */
static void step_counter(struct store *own, uint64_t table, int64_t by, struct buf *value)
{
    int rc;

    do {
        struct slice old = value_in(own, table, "race", "n", value);
        struct batch batch = {0};
        char sum[24];
        int64_t number;

        assert_true(parse_count(old, &number));
        snprintf(sum, sizeof(sum), "%" PRId64, number + by);

        struct mutation m = put(table, "race", "n", VERSION_NEXT, sum);
        assert_ok(batch_add(&batch, &m));
        assert_ok(batch_require(&batch, &(struct condition){CONDITION_VALUE, table, m.row, m.family,
                                                            m.qualifier, old}));
        rc = store_write(own, &batch);
        batch_release(&batch);
    } while (rc == -ECANCELED);
    assert_ok(rc);
}

static void *race(void *arg)
{
    struct store *own = cluster_open("");
    const struct schema *schema = seen_by(own, modern);
    struct mutation m = as(MUTATION_APPEND, put(schema->id, "race", "log", VERSION_NEWEST, "."));
    struct buf value = {0};

    for (int i = 0; i < ROUNDS; i++) {
        struct batch batch = batch_of(&m, 1);

        assert_ok(store_write(own, &batch));
        step_counter(own, schema->id, i % 3 == 2 ? -1 : 1, &value);
    }
    buf_release(&value);
    schema_unref(schema);
    store_close(own);
    return arg;
}

static void rival_clients_lose_no_append_or_count(void **state)
{
    pthread_t threads[RIVALS];

    (void)state;
    assert_ok(write_one(put(modern, "race", "n", VERSION_NEXT, "0")));
    for (int i = 0; i < RIVALS; i++)
        assert_ok(thread_start(&threads[i], "rival", race, NULL));
    for (int i = 0; i < RIVALS; i++)
        pthread_join(threads[i], NULL);
    assert_int_equal(value_of(modern, "race", "log").len, RIVALS * ROUNDS);
    assert_text(value_of(modern, "race", "n"), "30");
}

static void load_cells(struct loader *loader, const char *row, const char *family, int columns,
                       int versions)
{
    for (int i = 0; i < columns * versions; i++) {
        char qualifier[16];

        snprintf(qualifier, sizeof(qualifier), "%05d", i / versions);
        assert_ok(loader->ops->add(loader, &(struct cell){S(row), S(family), S(qualifier), S("v"),
                                                          .version = versions - i % versions}));
    }
}

static void pages_end_anywhere(void **state)
{
    struct schema *draft = unique_draft("a:versions=40000\nb:versions=1\nsplits=keys:r2,r5");
    struct loader *loader;
    uint64_t table;

    (void)state;
    assert_ok(store_load(store, draft, &loader));
    load_cells(loader, "deep", "a", 1, 35000);
    for (int i = 0; i < 700; i++) {
        char row[16];

        snprintf(row, sizeof(row), "r%03d", i);
        load_cells(loader, row, "b", 1, 1);
    }
    load_cells(loader, "wide", "a", 9000, 2);
    load_cells(loader, "wide", "b", 17000, 1);
    assert_ok(loader->ops->commit(loader, &table));

    for (int reverse = 0; reverse < 2; reverse++) {
        struct scan scan = {table, .reverse = reverse, .expected_rows = 1};

        assert_int_equal(count_cells(&scan), 1 + 700 + 9000 + 17000);
        scan.max_versions = ALL_VERSIONS;
        assert_int_equal(count_cells(&scan), 35000 + 700 + 18000 + 17000);
        scan.first_cell_only = true;
        assert_int_equal(count_cells(&scan), 702);
    }
    assert_int_equal(
        count_cells(&(struct scan){table, .rows.start = S("wide"), .one_row = true,
                                   .after_family = S("a"), .after_qualifier = S("08997")}),
        2 + 17000);
    schema_unref(draft);
}

static void an_abandoned_load_leaves_no_table(void **state)
{
    struct schema *draft = unique_draft("a:versions=1");
    const struct schema *found;
    struct loader *loader;

    (void)state;
    assert_ok(store_load(store, draft, &loader));
    load_cells(loader, "r", "a", 1, 1);
    loader->ops->abandon(loader);
    assert_refused(store_find(store, 0, S(draft->name), &found), ENOENT, "no table");
    schema_unref(draft);
}

static void hints_stay_data(void **state)
{
    const char *values[] = {"it's", "') OR KeyOnlyFilter() AND PrefixFilter('", "''", "\xff"};
    const char *rows[] = {"hint0", "hint1", "hint2", "hint3"};

    (void)state;
    for (size_t i = 0; i < ARRAY_SIZE(values); i++)
        assert_ok(write_one(put(modern, rows[i], "'", 1, values[i])));
    for (size_t i = 0; i < ARRAY_SIZE(values); i++) {
        struct scan scan = {modern, .hints = &(struct value_hint){S("d"), S("'"), S(values[i])},
                            .hint_count = 1};

        assert_int_equal(count_cells(&scan), 1);
        assert_true(slice_starts_with(buf_slice(&text), S(rows[i])));
    }
}

static int open_store(void **state)
{
    (void)state;
    store = cluster_open("");
    modern = create_table(store, "d:versions=3");
    classic = create_classic_table(store, "d:versions=3");
    return 0;
}

static int close_store(void **state)
{
    (void)state;
    buf_release(&text);
    return store_close(store);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_schema_survives_the_trip),
        cmocka_unit_test(a_table_gains_and_loses_its_only_family),
        cmocka_unit_test(what_a_cluster_lacks_is_refused),
        cmocka_unit_test(the_largest_cell_fits),
        cmocka_unit_test(a_classic_delete_hides_no_later_write),
        cmocka_unit_test(a_version_that_was_pushed_out_stays_out),
        cmocka_unit_test(the_empty_qualifier_is_deleted_safely),
        cmocka_unit_test(rival_clients_lose_no_append_or_count),
        cmocka_unit_test(pages_end_anywhere),
        cmocka_unit_test(an_abandoned_load_leaves_no_table),
        cmocka_unit_test(hints_stay_data),
    };

    return cmocka_run_group_tests(tests, open_store, close_store);
}
