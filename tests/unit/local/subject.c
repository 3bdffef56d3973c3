#include "tests/unit/local/subject.h"

#include <inttypes.h>
#include <stdio.h>

#include "engine/base/report.h"
#include "tests/unit/local/index_check.h"

enum {
    ROWS = 48,
    QUALIFIERS = 5,
    BATCH_MAX = 6,
};

static const char *const families[] = {"a", "a1", "b"};

static int64_t now(const struct subject *s)
{
    return s->rig->now_ms;
}

/* Keys that are prefixes of each other, and made of the bytes that key.h gives a meaning. */
static struct slice nth_key(struct subject *s, uint64_t n)
{
    static const char alphabet[] = {0, 1, 2, 'k', (char)0xff};
    char *key = arena_alloc(&s->arena, 300);
    size_t len = 0;

    assert_non_null(key);
    if (n % 11 == 10)
        memset(key, 'L', len = 280);
    for (; n > 0; n = (n - 1) / sizeof(alphabet))
        key[len++] = alphabet[(n - 1) % sizeof(alphabet)];
    return slice_of(key, len);
}

static struct slice random_row(struct subject *s)
{
    return nth_key(s, 1 + pick(s, s->rows));
}

static struct slice random_qualifier(struct subject *s)
{
    return nth_key(s, pick(s, QUALIFIERS) * 5 / 2);
}

static struct slice random_family(struct subject *s)
{
    return slice_str(s->model->schema->families[pick(s, s->model->schema->family_count)].name);
}

static int64_t random_version(struct subject *s)
{
    return now(s) + 10 - (int64_t)pick(s, pick(s, 2) ? 40 : 400);
}

static struct slice random_value(struct subject *s)
{
    size_t len = pick(s, pick(s, 30) ? 24 : 900);
    char *value = arena_alloc(&s->arena, len);

    assert_non_null(value);
    for (size_t i = 0; i < len; i++)
        value[i] = (char)('a' + pick(s, 1 + len % 7));
    return slice_of(value, len);
}

/* Aims the mutation at a version that exists, if the column that it picks has one. */
static void aim_at_version(struct subject *s, struct mutation *mutation)
{
    if (s->model->count == 0)
        return;

    const struct model_column *column = &s->model->columns[pick(s, s->model->count)];
    const struct model_generation *generation =
        &column->generations[mutation->kind == MUTATION_MARKER ? pick(s, column->count)
                                                               : column->count - 1];
    mutation->row = column->row;
    mutation->family = column->family;
    mutation->qualifier = column->qualifier;
    if (generation->count)
        mutation->version = generation->versions[pick(s, generation->count)].version;
}

static struct mutation random_mutation(struct subject *s)
{
    static const enum mutation_kind kinds[] = {
        MUTATION_PUT,
        MUTATION_PUT,
        MUTATION_PUT,
        MUTATION_PUT,
        MUTATION_PUT,
        MUTATION_PUT,
        MUTATION_PUT,
        MUTATION_PUT,
        MUTATION_PUT,
        MUTATION_PUT,
        MUTATION_APPEND,
        MUTATION_APPEND,
        MUTATION_APPEND,
        MUTATION_DELETE_VERSION,
        MUTATION_DELETE_VERSION,
        MUTATION_DELETE_COLUMN,
        MUTATION_MARKER,
    };
    struct mutation mutation = {kinds[pick(s, ARRAY_SIZE(kinds))], s->table};

    if (pick(s, 30) == 0)
        mutation.kind = pick(s, 2) ? MUTATION_DELETE_FAMILY : MUTATION_DELETE_ROW;
    mutation.row = random_row(s);
    mutation.family = random_family(s);
    mutation.qualifier = random_qualifier(s);
    mutation.version = random_version(s);
    if (mutation.kind == MUTATION_MARKER)
        mutation.marker = pick(s, 2) ? MARKER_VERSION : 1 + pick(s, MARKER_ERASURE);
    if (mutation.kind == MUTATION_DELETE_VERSION || mutation.marker || pick(s, 10) == 0)
        aim_at_version(s, &mutation);
    mutation.is_dated = mutation.kind == MUTATION_DELETE_VERSION && pick(s, 3) == 0;
    if (mutation.is_dated)
        mutation.version += (int64_t)pick(s, 8);
    if (mutation_is_delete(&mutation))
        return mutation;

    mutation.value = random_value(s);
    if (pick(s, 4))
        mutation.version = pick(s, 5) ? VERSION_NEXT : VERSION_NEWEST;
    mutation.has_mtime = pick(s, 8) == 0;
    mutation.mtime_ns = (int64_t)rng_next(&s->rng);
    mutation.skip_if_invisible = pick(s, 3);
    if (s->has_deadlines && pick(s, 4) == 0)
        mutation.deadline_ms = now(s) - 2 + (int64_t)pick(s, pick(s, 2) ? 30 : 600);
    else if (s->has_deadlines && pick(s, 20) == 0)
        mutation.deadline_ms = FOREVER;
    mutation.keeps_deadline = pick(s, 8) == 0;
    return mutation;
}

static void write_batch(struct subject *s)
{
    struct mutation mutations[BATCH_MAX];
    struct mutation expected[BATCH_MAX];
    size_t count = 1 + pick(s, BATCH_MAX);
    struct batch batch = batch_of(mutations, count);
    int expected_rc = 0;

    for (size_t i = 0; i < count; i++)
        expected[i] = mutations[i] = random_mutation(s);

    int rc = store_write(s->rig->store, &batch);
    struct model *model = rc < 0 ? model_copy(s->model) : s->model;
    for (size_t i = 0; i < count && expected_rc == 0; i++)
        expected_rc = model_apply(model, &expected[i], now(s));
    assert_int_equal(rc, expected_rc);
    for (size_t i = 0; i < count && rc == 0; i++) {
        if (!mutation_is_delete(&expected[i]))
            assert_int_equal(mutations[i].stored_version, expected[i].stored_version);
        if (!mutation_is_delete(&expected[i]) && expected[i].stored_version >= 0)
            assert_int_equal(mutations[i].stored_deadline_ms, expected[i].stored_deadline_ms);
    }
    if (rc < 0)
        model_free(model);
    batch_release(&batch);
}

static struct version_range random_versions(struct subject *s)
{
    struct version_range range = {0};

    if (pick(s, 4) == 0)
        range.since = random_version(s);
    if (pick(s, 3) == 0)
        range.before = random_version(s);
    else if (pick(s, 6) == 0)
        range.deleted_from_ms = random_version(s);
    range.sees_deleted = pick(s, 2) && (range.before || range.deleted_from_ms);
    return range;
}

static struct scan random_scan(struct subject *s)
{
    struct column *columns = arena_alloc(&s->arena, 3 * sizeof(*columns));
    struct scan scan = {.columns = columns, .versions = random_versions(s)};

    assert_non_null(columns);
    scan.one_row = pick(s, 3) == 0;
    if (scan.one_row || pick(s, 2))
        scan.rows.start = random_row(s);
    if (!scan.one_row && pick(s, 2))
        scan.rows.stop = random_row(s);
    if (scan.one_row && pick(s, 3) == 0) {
        scan.after_family = random_family(s);
        scan.after_qualifier = random_qualifier(s);
    }
    for (size_t count = pick(s, 3) ? 0 : 1 + pick(s, 3); scan.column_count < count;) {
        struct column *column = &columns[scan.column_count++];

        column->family = slice_str(families[pick(s, ARRAY_SIZE(families))]);
        column->qualifier = random_qualifier(s);
        column->match = pick(s, 2) ? COLUMN_EXACT : COLUMN_PREFIX;
    }
    scan.reverse = pick(s, 3) == 0;
    scan.max_versions = pick(s, 2) ? ALL_VERSIONS : (uint32_t)pick(s, 3);
    scan.first_cell_only = pick(s, 6) == 0;
    scan.sizes_only = pick(s, 6) == 0;
    return scan;
}

static void compare_scan(struct subject *s, const struct scan *scan, const struct model *model,
                         int64_t now_ms)
{
    buf_clear(&s->actual);
    buf_clear(&s->expected);
    assert_ok(scan_to_text(s->rig->store, scan, &s->actual));
    model_scan(model, scan, now_ms, &s->expected);
    assert_slice(buf_slice(&s->actual), buf_slice(&s->expected));
}

static void compare_all(struct subject *s)
{
    compare_scan(s, &(struct scan){.table = s->table, .max_versions = ALL_VERSIONS}, s->model,
                 now(s));
    if (s->is_indexed)
        check_indexes(s->rig->store, NULL, s->model, now(s), &s->rng);
}

static void check_scan(struct subject *s)
{
    struct scan scan = random_scan(s);
    const struct schema *snapshot;

    scan.table = s->table;
    if (s->read_view && pick(s, 4) == 0) {
        scan.read_view = s->read_view;
        compare_scan(s, &scan, s->at_read_view, s->read_view->now_ms);
        if (s->is_indexed)
            check_indexes(s->rig->store, s->read_view, s->at_read_view, s->read_view->now_ms,
                          &s->rng);
    } else if (s->snapshot && pick(s, 4) == 0) {
        assert_ok(store_find(s->rig->store, s->table, SLICE("kept"), &snapshot));
        scan.table = snapshot->id;
        compare_scan(s, &scan, s->snapshot, s->snapshot_ms);
        schema_unref(snapshot);
    } else {
        compare_scan(s, &scan, s->model, now(s));
    }
}

static struct checked_state present(const struct subject *s)
{
    return (struct checked_state){{s->table}, s->model, now(s)};
}

static void check_get(struct subject *s, struct checked_state state)
{
    struct get get = {.table = state.stored.table, .row = random_row(s)};
    struct buf value = {0};
    struct cell cell;

    get.family = random_family(s);
    get.qualifier = random_qualifier(s);
    get.versions = random_versions(s);
    get.versions.as_of_ms = state.stored.versions.as_of_ms;
    get.versions.sees_deleted &= !get.versions.as_of_ms;
    buf_clear(&s->actual);
    if (assert_ok(store_get(s->rig->store, &get, &cell, &value)))
        cell_to_text(&cell, false, &s->actual);
    buf_release(&value);

    struct scan same = {
        .rows.start = get.row,
        .one_row = true,
        .columns = &(struct column){get.family, get.qualifier},
        .column_count = 1,
        .versions = get.versions,
    };
    buf_clear(&s->expected);
    model_scan(state.model, &same, state.clock_ms, &s->expected);
    assert_slice(buf_slice(&s->actual), buf_slice(&s->expected));
}

/* The present, the snapshot or a time. False if the time is too early. */
static bool pick_state(struct subject *s, struct checked_state *state)
{
    struct checked_state latest = *state = present(s);
    int64_t age_ms = (int64_t)pick(s, pick(s, 3) ? 60 : 2000);
    const struct schema *snapshot;

    if (pick(s, 5) || !s->snapshot)
        return find_past(&s->timeline, s->rig->store, &latest, now(s) + 2 - age_ms, state);
    assert_ok(store_find(s->rig->store, s->table, SLICE("kept"), &snapshot));
    *state = (struct checked_state){{snapshot->id}, s->snapshot, s->snapshot_ms};
    schema_unref(snapshot);
    return true;
}

static struct key_range random_rows(struct subject *s)
{
    return pick(s, 2) ? (struct key_range){0} : (struct key_range){random_row(s), random_row(s)};
}

static void check_past(struct subject *s)
{
    struct checked_state then, later = present(s);

    if (!pick_state(s, &then) || (pick(s, 4) == 0 && !pick_state(s, &later)))
        return;
    check_diff(s->rig->store, random_rows(s), &then, &later);
    if (then.stored.versions.as_of_ms) {
        struct scan scan = random_scan(s);

        scan.table = then.stored.table;
        scan.versions.as_of_ms = then.stored.versions.as_of_ms;
        scan.versions.sees_deleted = false;
        compare_scan(s, &scan, then.model, then.clock_ms);
        check_get(s, then);
    }
    if (pick(s, 12) == 0 && !then.stored.versions.sees_deleted && then.model != s->model) {
        check_revert(s->rig->store, s->table, random_rows(s), &then, s->model, now(s));
        compare_all(s);
    }
}

static void change_history(struct subject *s)
{
    static const int64_t keeps_ms[] = {0, 30, 30, 200, 200, 1500, 100000};
    int64_t keep_ms = keeps_ms[pick(s, ARRAY_SIZE(keeps_ms))];
    char line[32];

    snprintf(line, sizeof(line), "history=%" PRId64 "ms", keep_ms);
    assert_ok(rig_alter(s->rig, s->table, line));
    timeline_set_keep(&s->timeline, keep_ms, now(s));
}

static void adopt_schema(struct subject *s)
{
    const struct schema *schema;

    assert_ok(store_schema(s->rig->store, s->table, &schema));
    if (s->model)
        model_set_schema(s->model, schema, now(s));
    else
        s->model = model_new(schema);
    schema_unref(schema);
}

static void add_family_settings(struct subject *s, const char *name, struct buf *lines)
{
    static const char *const ttls[] = {"forever", "forever", "150ms", "2s"};
    static const char *const keeps[] = {"0", "0", "100ms", "forever"};
    static const char *const blooms[] = {"row", "rowcol", "none"};
    uint64_t versions = 1 + pick(s, 4);

    buf_printf(lines, "%s:versions=%" PRIu64 "\n", name, versions);
    buf_printf(lines, "%s:min_versions=%" PRIu64 "\n", name, pick(s, 2) * pick(s, versions + 1));
    buf_printf(lines, "%s:ttl=%s\n", name, ttls[pick(s, 4)]);
    buf_printf(lines, "%s:keep_deleted=%s\n", name, keeps[pick(s, 4)]);
    buf_printf(lines, "%s:bloom=%s\n", name, blooms[pick(s, 3)]);
    buf_printf(lines, "%s:compression=%s\n", name,
               (const char *[]){"none", "snappy", "zstd"}[pick(s, 3)]);
    buf_printf(lines, "%s:block_size=%s\n", name, pick(s, 3) ? "256" : "4K");
    buf_printf(lines, "%s:in_memory=%d\n", name, pick(s, 4) == 0);
}

static int drop_first_family(struct schema *draft, void *arg)
{
    (void)arg;
    return draft->family_count > 1 ? schema_drop_family(draft, slice_str(draft->families[0].name))
                                   : 0;
}

static void change_schema(struct subject *s)
{
    struct buf lines = {0};

    add_family_settings(s, families[pick(s, ARRAY_SIZE(families))], &lines);
    if (pick(s, 8))
        assert_ok(rig_alter(s->rig, s->table, buf_cstr(&lines)));
    else
        assert_ok(store_alter(s->rig->store, s->table, drop_first_family, NULL));
    buf_release(&lines);
    adopt_schema(s);
}

static void change_regions(struct subject *s)
{
    struct store *store = s->rig->store;
    struct region_list regions;

    assert_ok(store_regions(store, s->table, &regions));
    if (regions.count > 1 && pick(s, 3))
        assert_ok(store_admin(store, s->table, ADMIN_MERGE,
                              regions.items[1 + pick(s, regions.count - 1)].rows.start));
    else
        assert_ok(store_admin(store, s->table, ADMIN_SPLIT,
                              regions.count > 4 || pick(s, 2) ? random_row(s) : SLICE("")));
    region_list_release(&regions);
}

static void end_read_view(struct subject *s)
{
    store_read_view_end(s->rig->store, s->read_view);
    model_free(s->at_read_view);
    s->read_view = NULL;
    s->at_read_view = NULL;
}

static void begin_read_view(struct subject *s)
{
    end_read_view(s);
    assert_ok(store_read_view_begin(s->rig->store, &s->read_view));
    s->at_read_view = model_copy(s->model);
}

static void snapshot_or_restore(struct subject *s)
{
    if (s->snapshot && pick(s, 2)) {
        rig_admin(s->rig, s->table, ADMIN_RESTORE, "kept");
        model_free(s->model);
        s->model = model_copy(s->snapshot);
        return;
    }
    if (s->snapshot)
        rig_admin(s->rig, s->table, ADMIN_DROP_SNAPSHOT, "kept");
    rig_admin(s->rig, s->table, ADMIN_SNAPSHOT, "kept");
    model_free(s->snapshot);
    s->snapshot = model_copy(s->model);
    s->snapshot_ms = now(s);
}

static void administer(struct subject *s)
{
    static const enum admin_verb verbs[] = {ADMIN_FLUSH,   ADMIN_FLUSH,   ADMIN_FLUSH,
                                            ADMIN_COMPACT, ADMIN_COMPACT, ADMIN_MAJOR_COMPACT};
    uint64_t choice = pick(s, 100);

    if (choice < 6 && s->has_history) {
        change_history(s);
    } else if (choice < 60) {
        rig_admin(s->rig, s->table, verbs[choice % ARRAY_SIZE(verbs)], "");
    } else if (choice < 74) {
        change_regions(s);
    } else if (choice < 84) {
        change_schema(s);
    } else if (choice < 94) {
        begin_read_view(s);
    } else if (choice < 99) {
        snapshot_or_restore(s);
    } else {
        rig_admin(s->rig, s->table, ADMIN_TRUNCATE, "");
        model_free(s->model);
        s->model = NULL;
        adopt_schema(s);
    }
    compare_all(s);
}

void subject_step(struct subject *s)
{
    uint64_t choice = pick(s, 100);

    timeline_advance(&s->timeline, s->model, now(s));
    if (choice < 55)
        write_batch(s);
    else if (choice < 75)
        check_get(s, present(s));
    else if (choice < 92)
        check_scan(s);
    else
        administer(s);
    if (pick(s, s->has_history ? 4 : 16) == 0)
        check_past(s);
    arena_clear(&s->arena);
}

void subject_start(struct subject *s, struct rig *rig, uint64_t seed, const char *name)
{
    struct buf lines = {0};

    *s = (struct subject){.rig = rig, .rng = {seed}, .rows = seed % 2 ? ROWS : 3};
    s->is_indexed = seed / 2 % 2;
    s->has_deadlines = seed / 4 % 3 != 2;
    buf_add_str(&lines, s->is_indexed ? CHECKED_INDEXES : "");
    for (size_t i = 0; i <= seed % ARRAY_SIZE(families); i++)
        add_family_settings(s, families[i], &lines);
    buf_printf(&lines, "salt=%d\ncompaction_min=%d", pick(s, 4) ? 0 : 3, 2 + (int)(seed % 7));
    s->table = rig_create(rig, name, buf_cstr(&lines));
    buf_release(&lines);
    adopt_schema(s);
    s->has_history = seed / 12 % 2 || seed % 5 == 2;
    if (s->has_history)
        change_history(s);
}

void subject_end(struct subject *s)
{
    compare_all(s);
    end_read_view(s);
    model_free(s->model);
    model_free(s->snapshot);
    timeline_release(&s->timeline);
    arena_release(&s->arena);
    buf_release(&s->actual);
    buf_release(&s->expected);
}

void subject_reopen(struct subject *s)
{
    end_read_view(s);
    if (pick(s, 3))
        rig_kill(s->rig);
    else
        rig_close(s->rig);
    assert_ok(rig_open(s->rig));
    compare_all(s);
}

static void ignore_stalls(int priority, const char *line)
{
    if (!strstr(line, "are blocked"))
        fail_msg("unexpected log line of priority %d: %s", priority, line);
}

struct rig *subject_rig_start(bool is_stepped)
{
    report_set_sink(ignore_stalls);
    return rig_start("memstore_size=64K\nflush_size=4K\nsplit_size=6K\ncache_size=24K", is_stepped);
}
