#include "engine/local/scan/raw_rows.h"

#include "engine/base/task.h"
#include "engine/local/common/key.h"

enum {
    ENTRIES_PER_CHECK = 1024 /* for an interrupt */
};

/* Gathering a column's entries, from the newest. */

/* What the newer entries mean for the older ones. */
struct newer_entries {
    int64_t lowest_put;
    int64_t floor; /* versions below this are gone */
    bool has_delete;
};

static int check_now_and_then(size_t step)
{
    if (step % ENTRIES_PER_CHECK < ENTRIES_PER_CHECK - 1)
        return 0;
    task_will_block();
    return task_check();
}

static int add_cell(struct raw_rows *raw, struct raw_cell cell)
{
    struct entry_position position;
    int rc = check_now_and_then(raw->count);

    if (rc < 0)
        return rc;
    cell.age = raw->count;
    history_defer_value(raw->history, &cell.entry, &position);
    if (!cell.entry.item && arena_keep(&raw->values, &cell.entry.value) < 0)
        return -ENOMEM;
    return array_append(raw->cells, raw->count, raw->capacity, cell);
}

static int add_stand_in(struct raw_rows *raw, enum marker marker, int64_t version)
{
    struct entry entry = {.kind = ENTRY_MARKER, .version = version};

    return version < 0 ? 0 : add_cell(raw, (struct raw_cell){entry, marker, .is_stand_in = true});
}

static int add_put(struct raw_rows *raw, const struct entry *put, struct newer_entries *newer)
{
    bool is_deleted = newer->has_delete || put->sequence < raw->row_delete_sequence ||
                      put->version < newer->floor;

    if (deadline_has_passed(put->deadline_ms, raw->history->rule->now_ms)) {
        newer->floor = MAX(newer->floor, MIN(put->version, VERSION_MAX - 1) + 1);
        newer->has_delete |= put->version == VERSION_MAX;
        return 0;
    }
    if (!is_deleted)
        newer->lowest_put = MIN(newer->lowest_put, put->version);
    return add_cell(raw, (struct raw_cell){*put, MARKER_NONE, .needs_cover = is_deleted});
}

static int add_entry(struct raw_rows *raw, const struct entry *entry, struct newer_entries *newer)
{
    switch (entry->kind) {
    case ENTRY_MARKER:
        return add_cell(raw, (struct raw_cell){*entry, entry_marker(entry)});
    case ENTRY_DELETE:
        newer->has_delete = true;
        return add_stand_in(raw, MARKER_COLUMN, MIN(entry->version, newer->lowest_put - 1));
    case ENTRY_DELETE_VERSION:
        newer->floor = MAX(newer->floor, entry->extra);
        return add_stand_in(raw, MARKER_VERSION, entry->version);
    case ENTRY_PREFIX:
        return 0;
    default:
        return add_put(raw, entry, newer);
    }
}

static int gather_column(struct raw_rows *raw)
{
    struct iterator *source = raw->history->source;
    struct newer_entries newer = {.lowest_put = VERSION_MAX};
    int rc = 0;

    while (rc == 0 && iterator_is_at(source, buf_slice(&raw->history->key))) {
        rc = add_entry(raw, &source->entry, &newer);
        if (rc == 0)
            rc = iterator_next(source);
    }
    return rc;
}

/* Choosing those to show. */

/* HBase's order. Of equal cells, the first is the one to show. */
static int compare_cells(const void *left, const void *right)
{
    const struct raw_cell *a = left;
    const struct raw_cell *b = right;

    if (a->entry.version != b->entry.version)
        return a->entry.version > b->entry.version ? -1 : 1;
    if (a->marker != b->marker)
        return a->marker > b->marker ? -1 : 1;
    if (a->is_stand_in != b->is_stand_in)
        return a->is_stand_in ? 1 : -1;
    return (a->age > b->age) - (a->age < b->age);
}

/* By the markers that are shown of this column, or -1. */
struct column_cover {
    int64_t up_to;
    int64_t version;
};

static bool is_covered(const struct raw_rows *raw, const struct column_cover *cover,
                       int64_t version)
{
    return version <= MAX(raw->family_covered_to, cover->up_to) || version == cover->version ||
           (raw->family_versions.root && version_tree_find(&raw->family_versions, version));
}

static bool is_shown(const struct raw_rows *raw, const struct column_cover *cover,
                     const struct raw_cell *cell)
{
    int64_t version = cell->entry.version;

    if (!cell->is_stand_in)
        return cell->marker != MARKER_ERASURE &&
               (!cell->needs_cover || is_covered(raw, cover, version));
    if (cell->marker == MARKER_VERSION)
        return !is_covered(raw, cover, version);
    return version > raw->family_covered_to &&
           (cell->marker == MARKER_FAMILY || version > cover->up_to);
}

static int note_cover(struct raw_rows *raw, struct column_cover *cover, const struct raw_cell *cell)
{
    int64_t version = cell->entry.version;

    if (cell->marker == MARKER_FAMILY)
        raw->family_covered_to = MAX(raw->family_covered_to, version);
    else if (cell->marker == MARKER_COLUMN)
        cover->up_to = MAX(cover->up_to, version);
    else if (cell->marker == MARKER_VERSION)
        cover->version = version;
    else if (cell->marker == MARKER_FAMILY_VERSION)
        return version_tree_add(&raw->family_versions, version) ? 0 : -ENOMEM;
    return 0;
}

/* The family's ttl applies to markers too. `rank` counts the puts up to and with this cell. */
static bool has_expired(const struct read_rule *rule, int64_t version, int64_t rank)
{
    return version < rule->expired_before && MAX(rank, 1) > rule->retention.min_versions;
}

/* Whether a stand-in's version was put again after the delete. The cells are sorted. */
static bool is_overtaken(const struct raw_cell *stand_in, const struct raw_cell *end)
{
    const struct raw_cell *next = stand_in;

    if (!stand_in->is_stand_in || stand_in->marker != MARKER_VERSION)
        return false;
    while (next < end && next->marker != MARKER_NONE &&
           next->entry.version == stand_in->entry.version)
        next++;
    return next < end && next->entry.version == stand_in->entry.version &&
           next->age < stand_in->age;
}

static int choose_cells(struct raw_rows *raw)
{
    struct column_cover cover = {-1, -1};
    struct raw_cell previous = {.entry.version = -1};
    size_t count = raw->count;
    int64_t rank = 0;
    int rc = 0;

    if (count > 1)
        qsort(raw->cells, count, sizeof(*raw->cells), compare_cells);
    raw->count = 0;
    for (size_t i = 0; i < count && rc == 0; i++) {
        struct raw_cell cell = raw->cells[i];
        bool repeats =
            cell.entry.version == previous.entry.version && cell.marker == previous.marker;

        previous = cell;
        if (repeats || !is_shown(raw, &cover, &cell) ||
            is_overtaken(&raw->cells[i], raw->cells + count))
            continue;
        rank += cell.marker == MARKER_NONE;
        if (has_expired(raw->history->rule, cell.entry.version, rank))
            break;
        raw->cells[raw->count++] = cell;
        rc = note_cover(raw, &cover, &cell);
    }
    return rc;
}

/* Rows. */

static void forget_column(struct raw_rows *raw)
{
    raw->count = raw->next = 0;
    if (raw->values.bytes)
        arena_clear(&raw->values);
}

static int read_column(struct raw_rows *raw)
{
    int rc = gather_column(raw);

    return rc < 0 ? rc : choose_cells(raw);
}

/* Reads ahead through the row, whose newest delete the source is at, and comes back. */
static int find_lowest_later_put(struct raw_rows *raw, int64_t *lowest)
{
    struct iterator *source = raw->history->source;
    const struct entry *entry = &source->entry;
    int rc = 0;

    for (size_t step = 0; rc == 0 && source->valid && key_has_stem(entry->key, raw->stem); step++) {
        if (entry_is_put(entry) && entry->sequence > raw->row_delete_sequence)
            *lowest = MIN(*lowest, entry->version);
        rc = check_now_and_then(step);
        if (rc == 0)
            rc = iterator_next(source);
    }
    return rc < 0 ? rc : iterator_seek(source, buf_slice(&raw->history->key));
}

static int gather_row_deletes(struct raw_rows *raw)
{
    struct iterator *source = raw->history->source;
    int64_t lowest_put = VERSION_MAX;

    raw->row_delete_sequence = source->entry.sequence;

    int rc = find_lowest_later_put(raw, &lowest_put);
    while (rc == 0 && iterator_is_at(source, buf_slice(&raw->history->key))) {
        rc = add_stand_in(raw, MARKER_FAMILY, MIN(source->entry.version, lowest_put - 1));
        if (rc == 0)
            rc = iterator_next(source);
    }
    return rc;
}

int raw_rows_enter(struct raw_rows *raw, struct history_walk *history, struct slice stem)
{
    int rc = key_from_stem(&history->key, stem, KEY_ROW, SLICE(""));

    forget_column(raw);
    version_tree_clear(&raw->family_versions);
    raw->history = history;
    raw->stem = stem;
    raw->row_delete_sequence = 0;
    raw->family_covered_to = -1;
    if (rc == 0 && iterator_is_at(history->source, buf_slice(&history->key)))
        rc = gather_row_deletes(raw);

    /* A family's markers are in the column with no qualifier. */
    if (rc == 0)
        rc = key_from_stem(&history->key, stem, KEY_COLUMN, SLICE(""));
    return rc < 0 ? rc : read_column(raw);
}

int raw_rows_next(struct raw_rows *raw, const struct entry **entry, enum marker *marker)
{
    const struct iterator *source = raw->history->source;
    int rc = 0;

    while (rc == 0 && raw->next == raw->count) {
        if (!source->valid || !key_has_stem(source->entry.key, raw->stem))
            return 0;
        forget_column(raw);
        rc = buf_set(&raw->history->key, source->entry.key);
        if (rc == 0 && (rc = read_column(raw)) == 0 && raw->count == 0)
            rc = task_check();
    }
    if (rc < 0)
        return rc;

    const struct raw_cell *cell = &raw->cells[raw->next++];
    *marker = cell->marker;
    return history_fetch_value(raw->history, &cell->entry, entry);
}

void raw_rows_release(struct raw_rows *raw)
{
    free(raw->cells);
    arena_release(&raw->values);
    version_tree_release(&raw->family_versions);
}
