/*
 * HBase deletes up to a timestamp or at one. The store deletes one version, or everything. So a
 * delete that must spare something lists the versions that it covers, and deletes each. Where a
 * family keeps deleted cells, a dated delete of each column comes first, for time ranges to see
 * past. Last comes the marker that HBase would have stored.
 */
#include "engine/model/version_list.h"
#include "serve/data/write_plan.h"

/* A row, family or column, and its versions from `lowest` to `highest`. */
struct doomed {
    struct mutation whole;
    int64_t lowest, highest;
};

/* A scan of the keys in `whole`. It points to `column`. */
static struct scan scan_of(const struct mutation *whole, struct column *column)
{
    *column = (struct column){whole->family, whole->qualifier,
                              whole->kind == MUTATION_DELETE_COLUMN ? COLUMN_EXACT : COLUMN_PREFIX};
    return (struct scan){
        .table = whole->table,
        .rows.start = whole->row,
        .one_row = true,
        .columns = column,
        .column_count = whole->kind != MUTATION_DELETE_ROW,
        .sizes_only = true,
    };
}

static bool keeps_deleted(const struct schema *schema, struct slice family)
{
    int at = schema_family_index(schema, family);

    return at >= 0 && schema->families[at].retention.keep_deleted_ms;
}

static bool keeps_deleted_in(const struct schema *schema, const struct mutation *whole)
{
    if (whole->kind != MUTATION_DELETE_ROW)
        return keeps_deleted(schema, whole->family);
    for (size_t i = 0; i < schema->family_count; i++) {
        if (schema->families[i].retention.keep_deleted_ms)
            return true;
    }
    return false;
}

/* 1 if the store or the batch has a version above those that are doomed, even a deleted one. */
static int has_survivor(struct write_plan *plan, const struct doomed *doomed)
{
    struct cursor *cursor = NULL;
    struct column column;
    struct scan scan = scan_of(&doomed->whole, &column);
    struct cell cell;

    if (plan->highest_put > doomed->highest)
        return 1;
    scan.versions = (struct version_range){doomed->highest + 1, .sees_deleted = true};

    int rc = store_scan(plan->store, &scan, &cursor);
    if (rc == 0)
        rc = cursor_next(cursor, &cell);
    cursor_close(cursor);
    return rc;
}

static int delete_stored_versions(struct write_plan *plan, const struct doomed *doomed)
{
    struct cursor *cursor = NULL;
    struct column column;
    struct scan scan = scan_of(&doomed->whole, &column);
    struct cell cell;

    scan.versions = (struct version_range){doomed->lowest, doomed->highest + 1};
    scan.max_versions = ALL_VERSIONS;

    int rc = store_scan(plan->store, &scan, &cursor);
    while (rc == 0 && (rc = cursor_next(cursor, &cell)) > 0)
        rc = batch_add(&plan->batch,
                       &(struct mutation){MUTATION_DELETE_VERSION, scan.table, cell.row,
                                          cell.family, cell.qualifier, .version = cell.version});
    cursor_close(cursor);
    return rc;
}

static int delete_planned_versions(struct write_plan *plan, const struct doomed *doomed)
{
    struct put_range puts = plan_puts_within(plan, &doomed->whole);
    int rc = task_check();

    for (size_t i = 0; rc == 0 && i < puts.count; i++) {
        const struct mutation *put = &puts.items[i];

        if (put->version >= doomed->lowest && put->version <= doomed->highest)
            rc = batch_add_borrowed(&plan->batch,
                                    &(struct mutation){MUTATION_DELETE_VERSION, put->table,
                                                       put->row, put->family, put->qualifier,
                                                       .version = put->version});
    }
    return rc;
}

static int delete_each_version(struct write_plan *plan, const struct doomed *doomed)
{
    int rc = delete_planned_versions(plan, doomed);

    return rc < 0 ? rc : delete_stored_versions(plan, doomed);
}

/* A dated delete would take a version that the mount adds meanwhile, and no feed would say so. */
static int require_versions(struct write_plan *plan, const struct mutation *dated)
{
    struct condition unchanged = {CONDITION_VERSIONS, dated->table,     dated->row,
                                  dated->family,      dated->qualifier, .number = dated->version};
    struct cursor *cursor = NULL;
    struct column column;
    struct scan scan = version_list_scan(&unchanged, &column);
    struct buf list = {0};
    int rc = store_scan(plan->store, &scan, &cursor);

    if (rc == 0)
        rc = version_list_read(cursor, &list);
    unchanged.value = buf_slice(&list);
    if (rc == 0)
        rc = batch_require(&plan->batch, &unchanged);
    buf_release(&list);
    return rc;
}

static int add_dated_delete(struct write_plan *plan, const struct cell *column, int64_t date)
{
    struct mutation dated = {MUTATION_DELETE_VERSION, plan->schema->id,  column->row,
                             column->family,          column->qualifier, .version = date,
                             .is_dated = true};

    if (!keeps_deleted(plan->schema, column->family))
        return 0;

    int rc = require_versions(plan, &dated);
    return rc < 0 ? rc : batch_add(&plan->batch, &dated);
}

/* This takes in the columns whose versions were deleted already, but at a later date. */
static int add_dated_deletes(struct write_plan *plan, const struct doomed *doomed)
{
    struct cursor *cursor = NULL;
    struct column column;
    struct scan scan = scan_of(&doomed->whole, &column);
    struct put_range puts = plan_puts_within(plan, &doomed->whole);
    struct cell cell;
    int rc = 0;

    for (size_t i = 0; rc == 0 && i < puts.count; i++) {
        const struct mutation *put = &puts.items[i];

        if (put->version >= 0 && put->version <= doomed->highest)
            rc = add_dated_delete(plan, &(struct cell){put->row, put->family, put->qualifier},
                                  doomed->highest);
    }
    scan.versions = (struct version_range){0, doomed->highest + 1, .sees_deleted = true};
    if (rc == 0)
        rc = store_scan(plan->store, &scan, &cursor);
    while (rc == 0 && (rc = cursor_next(cursor, &cell)) > 0)
        rc = add_dated_delete(plan, &cell, doomed->highest);
    cursor_close(cursor);
    return rc;
}

/* The present, for a row that may be ahead of the clock. */
static int64_t present_for(const struct write_plan *plan, const struct mutation *whole)
{
    return MAX(plan->now_ms,
               row_lead(plan->call->server->row_writers, row_hash(whole->table, whole->row)));
}

static int add_marker(struct write_plan *plan, const struct mutation *place, enum marker marker,
                      int64_t timestamp)
{
    return batch_add(&plan->batch,
                     &(struct mutation){MUTATION_MARKER, place->table, place->row, place->family,
                                        place->qualifier, .version = timestamp, .marker = marker});
}

static int mark_range(struct write_plan *plan, struct mutation place, int64_t timestamp)
{
    int rc = 0;

    if (place.kind != MUTATION_DELETE_ROW)
        return add_marker(plan, &place,
                          place.kind == MUTATION_DELETE_FAMILY ? MARKER_FAMILY : MARKER_COLUMN,
                          timestamp);
    for (size_t i = 0; rc == 0 && i < plan->schema->family_count; i++) {
        place.family = slice_str(plan->schema->families[i].name);
        rc = add_marker(plan, &place, MARKER_FAMILY, timestamp);
    }
    return rc;
}

static int delete_range(struct write_plan *plan, const struct doomed *doomed, bool has_timestamp)
{
    bool is_kept = keeps_deleted_in(plan->schema, &doomed->whole);

    /* With a bound in the past, a write that the mount makes meanwhile must survive too. */
    bool needs_bound = doomed->highest < plan->now_ms || (is_kept && has_timestamp);
    int rc = needs_bound ? 1 : has_survivor(plan, doomed);

    if (rc <= 0)
        return rc < 0 ? rc : batch_add_borrowed(&plan->batch, &doomed->whole);
    rc = is_kept ? add_dated_deletes(plan, doomed) : 0;
    return rc < 0 ? rc : delete_each_version(plan, doomed);
}

static int delete_up_to(struct write_plan *plan, struct mutation whole, int64_t timestamp)
{
    bool has_timestamp = timestamp != LATEST_TIMESTAMP;
    struct doomed doomed = {whole, 0, has_timestamp ? timestamp : present_for(plan, &whole)};

    doomed.whole.made_ms = plan->now_ms; /* so that its marker covers it */

    int rc = delete_range(plan, &doomed, has_timestamp);

    /* A marker that was ahead of the clock would seem to cover the puts that follow it. */
    return rc < 0 ? rc : mark_range(plan, doomed.whole, has_timestamp ? timestamp : plan->now_ms);
}

/* A family's marker does not reach the versions that are deleted already, and kept. */
static int erase_kept_versions(struct write_plan *plan, const struct doomed *doomed)
{
    struct cursor *cursor = NULL;
    struct column column;
    struct scan scan = scan_of(&doomed->whole, &column);
    struct cell cell;

    scan.versions = (struct version_range){doomed->lowest, doomed->highest + 1, true};

    int rc = store_scan(plan->store, &scan, &cursor);
    while (rc == 0 && (rc = cursor_next(cursor, &cell)) > 0)
        rc = add_marker(
            plan, &(struct mutation){.table = scan.table, cell.row, cell.family, cell.qualifier},
            MARKER_ERASURE, cell.version);
    cursor_close(cursor);
    return rc;
}

static int delete_family_version(struct write_plan *plan, const struct doomed *doomed)
{
    int rc = delete_each_version(plan, doomed);

    if (rc == 0 && keeps_deleted_in(plan->schema, &doomed->whole))
        rc = erase_kept_versions(plan, doomed);
    return rc < 0 ? rc : add_marker(plan, &doomed->whole, MARKER_FAMILY_VERSION, doomed->highest);
}

/* Each repetition of a column in one Delete takes the next older version. */
static int aim_at_newest(struct write_plan *plan, struct mutation *version, uint32_t repetitions)
{
    struct get get = {version->table,     NULL,
                      version->row,       version->family,
                      version->qualifier, .size_only = true,
                      .skip = repetitions};
    struct buf unused = {0};
    struct cell cell;
    int rc = store_get(plan->store, &get, &cell, &unused);

    buf_release(&unused);
    if (rc > 0)
        version->version = cell.version;
    return MIN(rc, 0);
}

/* The family or the column that a cell of a Delete names. */
static struct mutation whole_of(const struct write_plan *plan, const struct wire_cell *cell)
{
    if (cell->type == KEY_TYPE_DELETE_FAMILY || cell->type == KEY_TYPE_DELETE_FAMILY_VERSION)
        return (struct mutation){MUTATION_DELETE_FAMILY, plan->schema->id, cell->row, cell->family};
    return (struct mutation){MUTATION_DELETE_COLUMN, plan->schema->id, cell->row, cell->family,
                             cell->qualifier};
}

static bool is_range_delete(const struct wire_cell *cell)
{
    return cell->type == KEY_TYPE_DELETE_FAMILY || cell->type == KEY_TYPE_DELETE_COLUMN;
}

static int delete_version(struct write_plan *plan, const struct wire_cell *cell,
                          uint32_t *repetitions)
{
    bool is_latest = cell->timestamp == LATEST_TIMESTAMP;
    int64_t exact = is_latest ? plan->now_ms : cell->timestamp;
    struct doomed doomed = {whole_of(plan, cell), exact, exact};
    struct mutation version = doomed.whole;

    if (cell->type == KEY_TYPE_DELETE_FAMILY_VERSION)
        return delete_family_version(plan, &doomed);

    version.kind = MUTATION_DELETE_VERSION;
    version.version = exact;

    int rc = is_latest ? aim_at_newest(plan, &version, (*repetitions)++) : 0;
    if (rc == 0)
        rc = batch_add_borrowed(&plan->batch, &version);
    return rc < 0 ? rc : add_marker(plan, &version, MARKER_VERSION, version.version);
}

static int compare_columns(const void *left, const void *right)
{
    const struct wire_cell *a = left;
    const struct wire_cell *b = right;
    int order = slice_compare(a->family, b->family);

    return order ? order : slice_compare(a->qualifier, b->qualifier);
}

int plan_version_deletes(struct write_plan *plan, struct client_change *change)
{
    uint32_t repetitions = 0;
    int rc = 0;

    qsort(change->cells, change->count, sizeof(*change->cells), compare_columns);
    for (size_t i = 0; rc == 0 && i < change->count; i++) {
        const struct wire_cell *cell = &change->cells[i];

        if (i > 0 && compare_columns(cell - 1, cell) != 0)
            repetitions = 0;
        if (!is_range_delete(cell) && schema_family_index(plan->schema, cell->family) >= 0)
            rc = delete_version(plan, cell, &repetitions);
    }
    return rc;
}

int plan_range_deletes(struct write_plan *plan, const struct client_change *change)
{
    int rc = 0;

    if (change->count == 0)
        return delete_up_to(plan,
                            (struct mutation){MUTATION_DELETE_ROW, plan->schema->id, change->row},
                            (int64_t)change->message->timestamp);

    for (size_t i = 0; rc == 0 && i < change->count; i++) {
        const struct wire_cell *cell = &change->cells[i];

        if (is_range_delete(cell) && schema_family_index(plan->schema, cell->family) >= 0)
            rc = delete_up_to(plan, whole_of(plan, cell), cell->timestamp);
    }
    return rc;
}
