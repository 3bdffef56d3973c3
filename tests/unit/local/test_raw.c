/* Raw scans: markers, and the versions that are stored but not visible. */
#include "tests/support/check.h"

#include <inttypes.h>

#include "engine/model/version_list.h"
#include "tests/support/model.h"
#include "tests/support/rig.h"

#define ROW SLICE("r")
#define FAMILY SLICE("d")

static struct mutation at(uint64_t table, enum mutation_kind kind, const char *qualifier,
                          int64_t version)
{
    return (struct mutation){kind, table, ROW, FAMILY, slice_str(qualifier), SLICE("v"), version};
}

static void apply(struct rig *rig, struct mutation mutation)
{
    struct batch batch = batch_of(&mutation, 1);

    assert_ok(store_write(rig->store, &batch));
    batch_release(&batch);
}

static void mark(struct rig *rig, uint64_t table, enum marker marker, const char *qualifier,
                 int64_t version)
{
    struct mutation mutation = at(table, MUTATION_MARKER, qualifier, version);

    mutation.marker = marker;
    mutation.value = SLICE("");
    apply(rig, mutation);
}

/* Each cell is its qualifier and version, after a letter if it is a marker. */
static void assert_raw(struct rig *rig, uint64_t table, const char *expected)
{
    static const char *const letters[] = {"", "V", "W", "C", "F"};
    struct scan scan = {table, .is_raw = true};
    struct cursor *cursor;
    struct buf text = {0};
    struct cell cell;

    assert_ok(store_scan(rig->store, &scan, &cursor));
    while (assert_ok(cursor_next(cursor, &cell)))
        buf_printf(&text, "%s%s%.*s%" PRId64, text.len ? " " : "", letters[cell.marker],
                   SLICE_ARG(cell.qualifier), cell.version);
    cursor_close(cursor);
    assert_text(buf_slice(&text), expected);
    buf_release(&text);
}

static void markers_last_until_a_major_compaction(void **state)
{
    struct rig *rig = *state;
    uint64_t table = rig_create(rig, "t", "d:versions=2");

    for (int64_t version = 1; version <= 3; version++)
        apply(rig, at(table, MUTATION_PUT, "q", version));
    assert_raw(rig, table, "q3 q2 q1");
    mark(rig, table, MARKER_VERSION, "x", 7);
    apply(rig, at(table, MUTATION_DELETE_VERSION, "q", 2));
    mark(rig, table, MARKER_FAMILY, "", 2);
    assert_raw(rig, table, "F2 q3 q2 q1 Vx7");

    rig_kill(rig);
    assert_ok(rig_open(rig));
    rig_admin(rig, table, ADMIN_FLUSH, "");
    assert_raw(rig, table, "F2 q3 Vx7");
    rig_admin(rig, table, ADMIN_MAJOR_COMPACT, "");
    assert_raw(rig, table, "q3");
}

static void a_delete_without_a_marker_has_a_stand_in(void **state)
{
    struct rig *rig = *state;
    uint64_t table = rig_create(rig, "t", "d:versions=5");
    struct mutation column = at(table, MUTATION_DELETE_COLUMN, "q", 0);
    struct mutation row = at(table, MUTATION_DELETE_ROW, "", 0);

    apply(rig, at(table, MUTATION_PUT, "q", 1));
    apply(rig, at(table, MUTATION_PUT, "q", 50));
    apply(rig, at(table, MUTATION_PUT, "x", 1));
    apply(rig, at(table, MUTATION_DELETE_VERSION, "x", 1));
    column.made_ms = 10;
    apply(rig, column);
    assert_raw(rig, table, "Cq10 q1 Vx1 x1");

    apply(rig, at(table, MUTATION_PUT, "q", 5));
    assert_raw(rig, table, "q5 Cq4 q1 Vx1 x1");
    apply(rig, at(table, MUTATION_PUT, "x", 1));
    assert_raw(rig, table, "q5 Cq4 q1 x1");
    row.made_ms = 20;
    apply(rig, row);
    assert_raw(rig, table, "F20 q5 q1 x1");
    apply(rig, at(table, MUTATION_PUT, "y", 20));
    assert_raw(rig, table, "F19 q5 q1 x1 y20");
}

static void a_dated_delete_can_require_the_versions_that_it_takes(void **state)
{
    struct rig *rig = *state;
    uint64_t table = rig_create(rig, "t", "d:versions=2");
    struct condition unchanged = {CONDITION_VERSIONS, table, ROW, FAMILY, SLICE("q"), .number = 5};
    struct column column;
    struct scan scan = version_list_scan(&unchanged, &column);
    struct cursor *cursor;
    struct batch batch = {0};
    struct buf list = {0};

    apply(rig, at(table, MUTATION_PUT, "q", 2));
    assert_ok(store_scan(rig->store, &scan, &cursor));
    assert_ok(version_list_read(cursor, &list));
    unchanged.value = buf_slice(&list);
    assert_ok(batch_require(&batch, &unchanged));

    apply(rig, at(table, MUTATION_PUT, "q", 6));
    assert_ok(store_write(rig->store, &batch));
    apply(rig, at(table, MUTATION_PUT, "q", 5));
    assert_int_equal(store_write(rig->store, &batch), -ECANCELED);
    batch_release(&batch);
    buf_release(&list);
}

/* Random histories. */

static struct mutation random_mutation(struct rng *rng, uint64_t table, int64_t now_ms)
{
    static const enum mutation_kind rare[] = {MUTATION_APPEND,         MUTATION_DELETE_VERSION,
                                              MUTATION_DELETE_VERSION, MUTATION_DELETE_COLUMN,
                                              MUTATION_DELETE_ROW,     MUTATION_MARKER};
    static const char *const names[] = {"", "q", "x"};
    static char large[4200];
    struct mutation mutation =
        at(table, rng_one_in(rng, 3) ? rare[rng_below(rng, ARRAY_SIZE(rare))] : MUTATION_PUT,
           names[rng_below(rng, 3)], now_ms + 3 - (int64_t)rng_below(rng, 20));

    mutation.row = slice_str(names[1 + rng_below(rng, 2)]);
    mutation.marker = MARKER_VERSION;
    mutation.is_dated = mutation.kind == MUTATION_DELETE_VERSION && rng_one_in(rng, 3);
    if (mutation_is_delete(&mutation))
        return mutation;

    memset(large, 'a' + (int)rng_below(rng, 26), sizeof(large));
    mutation.value = slice_of(large, rng_one_in(rng, 20) ? sizeof(large) : 20);
    if (mutation.kind == MUTATION_APPEND)
        mutation.version = VERSION_NEXT;
    if (rng_one_in(rng, 10))
        mutation.deadline_ms = now_ms + (int64_t)rng_below(rng, 30);
    return mutation;
}

static bool is_in_order(const struct cell *a, const struct cell *b)
{
    int order = slice_compare(a->row, b->row);

    if (order == 0)
        order = slice_compare(a->qualifier, b->qualifier);
    if (order == 0)
        return a->version == b->version ? a->marker > b->marker : a->version > b->version;
    return order < 0;
}

static bool covers(const struct cell *marker, const struct cell *put)
{
    if (!slice_equal(marker->row, put->row) || marker->marker == MARKER_NONE)
        return false;
    if (marker->marker != MARKER_FAMILY && !slice_equal(marker->qualifier, put->qualifier))
        return false;
    return marker->marker == MARKER_VERSION ? marker->version == put->version
                                            : marker->version >= put->version;
}

/*
 * Every visible version is shown, and every other one that is shown is covered by a marker. Only a
 * client's own marker may cover a visible one.
 */
static void check_raw(struct rig *rig, uint64_t table, const struct model *model, bool has_markers)
{
    struct scan scan = {table, .is_raw = true};
    struct buf visible = {0}, shown = {0}, line = {0};
    struct cell *cells = NULL;
    size_t count = 0, capacity = 0;
    struct arena keys = {0};
    struct cursor *cursor;
    struct cell cell;

    buf_add_byte(&visible, '\n');
    buf_add_byte(&shown, '\n');
    model_scan(model, &(struct scan){.max_versions = ALL_VERSIONS}, rig->now_ms, &visible);
    assert_ok(store_scan(rig->store, &scan, &cursor));
    while (assert_ok(cursor_next(cursor, &cell))) {
        bool is_covered = false;

        assert_true(count == 0 || is_in_order(&cells[count - 1], &cell));
        buf_set(&line, SLICE("\n"));
        cell_to_text(&cell, false, &line);
        for (size_t i = 0; i < count; i++)
            is_covered |= covers(&cells[i], &cell);
        if (cell.marker == MARKER_NONE && memmem(visible.data, visible.len, line.data, line.len)) {
            cell_to_text(&cell, false, &shown);
            if (is_covered && !has_markers)
                fail_msg("a stand-in covers %.80s", buf_cstr(&line));
        } else if (cell.marker == MARKER_NONE && !is_covered) {
            fail_msg("no marker covers %.80s", buf_cstr(&line));
        }
        assert_ok(arena_keep(&keys, &cell.row));
        assert_ok(arena_keep(&keys, &cell.qualifier));
        assert_ok(array_append(cells, count, capacity, cell));
    }
    cursor_close(cursor);
    assert_slice(buf_slice(&shown), buf_slice(&visible));
    free(cells);
    arena_release(&keys);
    buf_release(&visible);
    buf_release(&shown);
    buf_release(&line);
}

static void replaying_a_raw_scan_loses_nothing_and_revives_nothing(void **state)
{
    static const char *const schemas[] = {"d:versions=1000", "d:versions=1000\nhistory=40ms",
                                          "d:versions=1000\nd:keep_deleted=30ms\nsalt=2",
                                          "d:versions=1000\nd:ttl=50ms"};
    static const enum admin_verb verbs[] = {ADMIN_FLUSH, ADMIN_FLUSH, ADMIN_FLUSH, ADMIN_COMPACT,
                                            ADMIN_MAJOR_COMPACT};
    struct rig *rig = *state;

    for (uint64_t seed = 0; seed < SEEDS_ON_ONE_THREAD(16); seed++) {
        struct rng rng = {seed + 1};
        uint64_t table = rig_create(rig, "t", schemas[seed % ARRAY_SIZE(schemas)]);
        const struct schema *schema;

        assert_ok(store_schema(rig->store, table, &schema));

        struct model *model = model_new(schema);
        bool has_markers = seed / ARRAY_SIZE(schemas) % 2;
        for (int step = 0; step < 300; step++) {
            struct mutation mutation = random_mutation(&rng, table, rig->now_ms);

            if (mutation.kind == MUTATION_MARKER && !has_markers)
                continue;
            apply(rig, mutation);
            assert_ok(model_apply(model, &mutation, rig->now_ms));
            rig->now_ms += (int64_t)rng_below(&rng, 3);
            if (rng_one_in(&rng, 8))
                rig_admin(rig, table, verbs[rng_below(&rng, ARRAY_SIZE(verbs))], "");
            if (rng_one_in(&rng, 3))
                check_raw(rig, table, model, has_markers);
        }
        model_free(model);
        schema_unref(schema);
        rig_admin(rig, table, ADMIN_DROP, "");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RIG_TEST(markers_last_until_a_major_compaction),
        RIG_TEST(a_delete_without_a_marker_has_a_stand_in),
        RIG_TEST(a_dated_delete_can_require_the_versions_that_it_takes),
        RIG_TEST(replaying_a_raw_scan_loses_nothing_and_revives_nothing),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
