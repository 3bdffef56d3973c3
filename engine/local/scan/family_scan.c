#include "engine/local/scan/family_scan.h"

#include "engine/base/task.h"
#include "engine/local/common/key.h"

enum {
    STEPS_PER_CHECK = 1024, /* columns or rows between checks for an interrupt */
    SHORT_WALK_STEPS = 128, /* entries of a column to pass over before asking for its version map */
};

static bool is_whole_family(const struct column *column)
{
    return column->match == COLUMN_PREFIX && column->qualifier.len == 0;
}

bool family_scan_init(struct family_scan *family, const struct scan *scan,
                      struct column_set columns, const struct schema *schema, size_t family_at)
{
    struct slice name = slice_str(schema->families[family_at].name);
    struct column_set wanted = column_set_in_family(columns, name);
    bool wants_all = columns.count == 0 || (wanted.count && is_whole_family(wanted.sorted[0]));
    bool wants_some = wants_all || wanted.count || scan->every_row;

    if (!wants_some || (scan->one_row && slice_compare(name, scan->after_family) < 0))
        return false;
    *family = (struct family_scan){scan, family_at, name, wanted, wants_all};
    return true;
}

int family_scan_open(struct family_scan *family, const struct family_place *place,
                     struct read_context *reads, const struct source_filter *selection)
{
    const struct scan *scan = family->scan;
    struct column_request request =
        column_request_for(place, &reads->read_view, scan->versions, scan->max_versions);

    column_reader_init(&family->column, &family->sources.iterator, &request);
    if (scan->is_raw)
        family->column.max_versions = ALL_VERSIONS; /* keeps the cursor off its fast path */
    family->place = *place;
    family->reads = reads;
    family->active = family_store_active(place->family_store);

    int rc = select_sources(&family->sources, place, selection);
    if (scan->versions.as_of_ms)
        merge_expand_prefixes(&family->sources);
    return rc;
}

static int step(struct family_scan *family)
{
    if (++family->steps % STEPS_PER_CHECK)
        return 0;
    task_will_block();
    return task_check();
}

static bool is_in_row(const struct family_scan *family)
{
    const struct iterator *source = &family->sources.iterator;

    return source->valid && key_has_stem(source->entry.key, family->stem);
}

static int skip_to(struct family_scan *family, enum key_part part, struct slice qualifier)
{
    int rc = key_from_stem(&family->target, family->stem, part, qualifier);

    return rc < 0 ? rc : iterator_skip_to(&family->sources.iterator, buf_slice(&family->target));
}

static int read_row_deletes(struct family_scan *family)
{
    struct column_reader *column = &family->column;
    int rc = key_from_stem(&family->target, family->stem, KEY_ROW, SLICE(""));

    if (rc == 0)
        rc = row_deletes_gather(&column->row, &column->rule, &family->sources.iterator,
                                buf_slice(&family->target));
    return rc < 0 ? rc : skip_to(family, KEY_COLUMN, SLICE(""));
}

static int skip_through(struct family_scan *family, struct slice qualifier)
{
    key_from_stem(&family->target, family->stem, KEY_COLUMN, qualifier);
    buf_add_byte(&family->target, '\0');

    int rc = buf_status(&family->target);
    return rc < 0 ? rc : iterator_skip_to(&family->sources.iterator, buf_slice(&family->target));
}

int family_scan_enter_row(struct family_scan *family, struct slice stem)
{
    const struct scan *scan = family->scan;
    int rc = step(family);

    family->stem = stem;
    family->in_column = false;
    if (rc == 0 && scan->is_raw)
        return raw_rows_enter(&family->raw, &family->column.history, stem);
    row_deletes_clear(&family->column.row);
    if (rc == 0 && is_in_row(family) && key_is_row(family->sources.iterator.entry.key, stem))
        rc = read_row_deletes(family);
    if (rc == 0 && scan->one_row && slice_equal(scan->after_family, family->name))
        rc = skip_through(family, scan->after_qualifier);
    return rc;
}

/* Returns 1 if the source is at a wanted column; else skips to where the next could be. */
static int seek_wanted(struct family_scan *family)
{
    struct slice qualifier = key_qualifier(family->sources.iterator.entry.key, family->stem);
    struct column_set *wanted = &family->wanted;

    if (column_set_find(wanted, family->name, qualifier))
        return 1;
    return wanted->expected < wanted->count
               ? skip_to(family, KEY_COLUMN, wanted->sorted[wanted->expected]->qualifier)
               : skip_to(family, KEY_ROW_END, SLICE(""));
}

/* 1 at the start of the row's next wanted column, or 0. */
static int next_column(struct family_scan *family)
{
    int rc = 0;

    if (family->in_column) {
        family->dead_keys += !family->column_showed;
        rc = history_skip_column(&family->column.history);
    }
    family->in_column = family->column_showed = false;
    while (rc == 0 && is_in_row(family)) {
        rc = step(family);
        if (rc == 0)
            rc = family->wants_all ? 1 : seek_wanted(family);
    }
    if (rc <= 0)
        return rc;
    family->in_column = true;
    rc = column_begin(&family->column);
    return rc < 0 ? rc : 1;
}

/* It holds a version map only during the call, since a cursor may then pause for long. */
static int next_version(struct family_scan *family, const struct entry **version)
{
    struct history_walk *history = &family->column.history;

    /* A map has only the present versions. */
    history->max_steps = family->scan->versions.as_of_ms ? 0 : SHORT_WALK_STEPS;
    int rc = column_next(&family->column, version);
    history->max_steps = 0;
    if (rc == -E2BIG) {
        rc = column_next_by_map(family->reads, &family->place, &family->column, version);
        read_context_end(family->reads);
    }
    if (history->steps)
        tally(&family->place.table->runtime->counters.history_steps, history->steps);
    history->steps = 0;
    return rc;
}

static int next_visible(struct family_scan *family, const struct entry **version)
{
    int rc;

    while ((rc = family->in_column ? next_version(family, version) : 0) == 0) {
        rc = next_column(family);
        if (rc <= 0)
            break;
    }
    return rc;
}

int family_scan_next(struct family_scan *family, struct buf *value_space, struct cell *cell)
{
    struct column_reader *column = &family->column;
    const struct entry *version = NULL;
    enum marker marker = MARKER_NONE;
    int rc = family->scan->is_raw ? raw_rows_next(&family->raw, &version, &marker)
                                  : next_visible(family, &version);

    if (rc <= 0)
        return rc;

    family->column_showed = true;
    cell->family = family->name;
    cell->qualifier = key_qualifier(buf_slice(&column->history.key), family->stem);
    rc = column_describe(column, version, family->scan->sizes_only, value_space, cell);
    cell->marker = marker;
    return rc < 0 ? rc : 1;
}

bool family_scan_wants_column(struct family_scan *family)
{
    struct slice qualifier = key_qualifier(family->sources.iterator.entry.key, family->stem);

    return family->wants_all || column_set_find(&family->wanted, family->name, qualifier);
}

int family_scan_read_plain(struct family_scan *family, struct buf *value_space, struct cell *cell)
{
    int rc = step(family);

    if (rc == 0)
        rc = column_read_plain(&family->column, family->scan->sizes_only, value_space, cell);
    family->in_column = family->column_showed = rc > 0;
    cell->family = family->name;
    if (rc > 0)
        cell->qualifier = key_qualifier(buf_slice(&family->column.history.key), family->stem);
    return rc;
}

int family_scan_leave_row(struct family_scan *family, struct slice stem)
{
    family->stem = stem;
    family->in_column = false;
    return is_in_row(family) ? skip_to(family, KEY_ROW_END, SLICE("")) : 0;
}

bool family_scan_close(struct family_scan *family)
{
    struct memstore *active = family->active;
    bool wants_flush = false;

    if (!active)
        return false;
    if (family->dead_keys && (active->deletes || active->max_deadline)) {
        active->dead_keys_passed += family->dead_keys;
        wants_flush = memstore_slows_scans(active);
    }
    iterator_release(&family->sources.iterator);
    column_reader_release(&family->column);
    family->active = NULL;
    family->dead_keys = 0;
    return wants_flush;
}

void family_scan_release(struct family_scan *family)
{
    family->dead_keys = 0;
    family_scan_close(family);
    buf_release(&family->target);
    raw_rows_release(&family->raw);
}
