#include "tests/support/check.h"

#include "tests/support/model.h"

#include <inttypes.h>

static void *resized(void *items, size_t count, size_t size)
{
    items = realloc(items, (count ? count : 1) * size);
    assert_non_null(items);
    return items;
}

static struct slice kept(struct model *model, struct slice s)
{
    assert_ok(arena_keep(&model->arena, &s));
    return s;
}

struct model *model_new(const struct schema *schema)
{
    struct model *model = resized(NULL, 1, sizeof(*model));

    *model = (struct model){schema_ref(schema)};
    return model;
}

static struct model_generation *add_generation(struct model_column *column)
{
    column->generations =
        resized(column->generations, column->count + 1, sizeof(*column->generations));
    column->generations[column->count] =
        (struct model_generation){resized(NULL, 0, sizeof(struct cell)), .deleted_ms = FOREVER};
    return &column->generations[column->count++];
}

static void insert_version(struct model_generation *generation, size_t at, struct cell cell)
{
    generation->versions = resized(generation->versions, generation->count + 1, sizeof(cell));
    memmove(generation->versions + at + 1, generation->versions + at,
            (generation->count++ - at) * sizeof(cell));
    generation->versions[at] = cell;
}

static void remove_version(struct model_generation *generation, int64_t version)
{
    size_t count = 0;

    for (size_t i = 0; i < generation->count; i++) {
        if (generation->versions[i].version != version)
            generation->versions[count++] = generation->versions[i];
    }
    generation->count = count;
}

static int compare_column(const struct model_column *column, struct slice row, struct slice family,
                          struct slice qualifier)
{
    int order = slice_compare(column->row, row);

    order = order ? order : slice_compare(column->family, family);
    return order ? order : slice_compare(column->qualifier, qualifier);
}

/* A new one has no generations yet. */
static struct model_column *column_for(struct model *model, struct slice row, struct slice family,
                                       struct slice qualifier)
{
    size_t at = model->count;

    while (at > 0 && compare_column(&model->columns[at - 1], row, family, qualifier) >= 0)
        at--;
    if (at == model->count || compare_column(&model->columns[at], row, family, qualifier) != 0) {
        model->columns = resized(model->columns, model->count + 1, sizeof(*model->columns));
        memmove(model->columns + at + 1, model->columns + at,
                (model->count++ - at) * sizeof(*model->columns));
        model->columns[at] =
            (struct model_column){kept(model, row), kept(model, family), kept(model, qualifier)};
    }
    return &model->columns[at];
}

struct model *model_copy(const struct model *model)
{
    struct model *copy = model_new(model->schema);

    for (size_t i = 0; i < model->count; i++) {
        const struct model_column *from = &model->columns[i];
        struct model_column *to = column_for(copy, from->row, from->family, from->qualifier);

        for (size_t j = 0; j < from->count; j++) {
            struct model_generation *generation = add_generation(to);

            generation->deleted_ms = from->generations[j].deleted_ms;
            generation->is_dated = from->generations[j].is_dated;
            for (size_t k = 0; k < from->generations[j].count; k++) {
                struct cell cell = from->generations[j].versions[k];

                cell.value = kept(copy, cell.value);
                insert_version(generation, k, cell);
            }
        }
    }
    return copy;
}

static void free_column(struct model_column *column)
{
    for (size_t i = 0; i < column->count; i++)
        free(column->generations[i].versions);
    free(column->generations);
}

void model_free(struct model *model)
{
    if (!model)
        return;
    for (size_t i = 0; i < model->count; i++)
        free_column(&model->columns[i]);
    free(model->columns);
    arena_release(&model->arena);
    schema_unref(model->schema);
    free(model);
}

static const struct retention *retention_of(const struct model *model, struct slice family)
{
    int index = schema_family_index(model->schema, family);

    assert_true(index >= 0);
    return &model->schema->families[index].retention;
}

/* A reader that sees past the deletes from `past_from` on also sees past such deadlines. */
static size_t visible_count(const struct model_generation *generation,
                            const struct retention *retention, int64_t now_ms, int64_t past_from)
{
    int64_t gone_ms = MIN(MAX(now_ms - retention->keep_deleted_ms, past_from - 1), now_ms);
    int64_t count = 0;

    if (generation->deleted_ms <= now_ms - retention->keep_deleted_ms)
        return 0;
    while (count < (int64_t)generation->count && count < retention->versions &&
           !deadline_has_passed(generation->versions[count].deadline_ms, gone_ms) &&
           (count < retention->min_versions ||
            generation->versions[count].version >= now_ms - retention->ttl_ms))
        count++;
    return (size_t)count;
}

static int64_t first_kept_ms(const struct retention *retention, int64_t now_ms)
{
    return retention->keep_deleted_ms ? now_ms - retention->keep_deleted_ms + 1 : FOREVER;
}

/* A delete that is too old to see past hides all generations before it, whatever their dates. */
static bool is_behind_delete(const struct model_column *column, size_t at, int64_t past_from)
{
    for (size_t i = at; i < column->count; i++) {
        if (!column->generations[i].is_dated && column->generations[i].deleted_ms < past_from)
            return true;
    }
    return false;
}

/* A dated delete hides every version up to its date that was written before it. */
static bool is_under_date(const struct model_column *column, size_t at, int64_t version,
                          int64_t past_from)
{
    for (size_t i = at; i < column->count; i++) {
        const struct model_generation *later = &column->generations[i];

        if (later->is_dated && later->deleted_ms < past_from && version <= later->deleted_ms)
            return true;
    }
    return false;
}

/* What cannot be seen now is gone for good. */
static void forget_hidden(struct model *model, struct model_column *column, int64_t now_ms)
{
    const struct retention *retention = retention_of(model, column->family);
    int64_t kept_from = first_kept_ms(retention, now_ms);

    for (size_t i = 0; i < column->count; i++) {
        struct model_generation *generation = &column->generations[i];

        generation->count = visible_count(generation, retention, now_ms, 0);
        if (is_behind_delete(column, i, kept_from))
            generation->count = 0;
        while (generation->count &&
               is_under_date(column, i, generation->versions[generation->count - 1].version,
                             kept_from))
            generation->count--;
    }
}

void model_set_schema(struct model *model, const struct schema *schema, int64_t now_ms)
{
    size_t count = 0;

    for (size_t i = 0; i < model->count; i++) {
        forget_hidden(model, &model->columns[i], now_ms);
        if (schema_family_index(schema, model->columns[i].family) < 0)
            free_column(&model->columns[i]);
        else
            model->columns[count++] = model->columns[i];
    }
    model->count = count;
    schema_ref(schema);
    schema_unref(model->schema);
    model->schema = schema;
}

static struct slice joined(struct model *model, struct slice front, struct slice back)
{
    char *bytes = arena_alloc(&model->arena, front.len + back.len);

    assert_non_null(bytes);
    slice_copy(slice_copy(bytes, front), back);
    return slice_of(bytes, front.len + back.len);
}

/* A put at or beneath an expired version deletes the expired ones. Returns where the put goes. */
static struct model_generation *drop_expired(struct model_column *column, size_t visible,
                                             int64_t now_ms)
{
    struct model_generation *live = &column->generations[column->count - 1];

    if (visible) {
        live->count = visible;
        return live;
    }
    live->deleted_ms = now_ms;
    return add_generation(column);
}

static void order_deadlines(struct model_generation *live)
{
    for (struct cell *cell = live->versions + 1; cell < live->versions + live->count; cell++)
        cell->deadline_ms = earlier_deadline(cell->deadline_ms, cell[-1].deadline_ms);
}

static int put(struct model *model, struct model_column *column, struct mutation *mutation,
               int64_t now_ms)
{
    const struct retention *retention = retention_of(model, mutation->family);
    struct model_generation *live = &column->generations[column->count - 1];
    size_t visible = visible_count(live, retention, now_ms, FOREVER);
    struct cell newest = visible ? live->versions[0] : (struct cell){.version = -1};
    bool appends = mutation->kind == MUTATION_APPEND;
    struct cell cell = {
        .value = joined(model, appends ? newest.value : SLICE(""), mutation->value),
        .version = mutation->version,
        .has_mtime = mutation->has_mtime,
        .mtime_ns = mutation->mtime_ns,
    };
    int64_t above = 0;

    if (cell.version == VERSION_NEWEST && visible)
        cell.version = newest.version;
    else if (cell.version < 0 && newest.version == VERSION_MAX)
        return -ERANGE;
    else if (cell.version < 0)
        cell.version = MAX(now_ms, newest.version + 1);
    while (above < (int64_t)visible && live->versions[above].version > cell.version)
        above++;

    mutation->stored_version = -1;
    if (appends && above > 0)
        return -ERANGE;
    if (above >=
        (cell.version < now_ms - retention->ttl_ms ? retention->min_versions : retention->versions))
        return mutation->skip_if_invisible ? 0 : -ERANGE;

    bool inherits = appends || mutation->keeps_deadline || mutation->version == VERSION_NEWEST;
    if (mutation->deadline_ms && mutation->deadline_ms != FOREVER)
        cell.deadline_ms = MAX(mutation->deadline_ms, now_ms);
    else if (!mutation->deadline_ms && inherits && above < (int64_t)visible)
        cell.deadline_ms = live->versions[above].deadline_ms;

    if (visible < live->count && live->versions[visible].version >= cell.version)
        live = drop_expired(column, visible, now_ms);
    remove_version(live, cell.version);
    insert_version(live, (size_t)above, cell);
    order_deadlines(live);
    mutation->stored_deadline_ms = live->versions[above].deadline_ms;
    mutation->stored_version = cell.version;
    mutation->stored_size = cell.value.len;
    return 0;
}

static void delete_columns(struct model *model, const struct mutation *mutation, int64_t now_ms)
{
    for (size_t i = 0; i < model->count; i++) {
        struct model_column *column = &model->columns[i];

        if (slice_equal(column->row, mutation->row) &&
            (mutation->kind == MUTATION_DELETE_ROW ||
             slice_equal(column->family, mutation->family)) &&
            (mutation->kind != MUTATION_DELETE_COLUMN ||
             slice_equal(column->qualifier, mutation->qualifier))) {
            column->generations[column->count - 1].deleted_ms = now_ms;
            add_generation(column);
        }
    }
}

static void delete_up_to(struct model_column *column, int64_t date)
{
    struct model_generation *live = add_generation(column);
    struct model_generation *deleted = live - 1;

    deleted->deleted_ms = date;
    deleted->is_dated = true;
    while (deleted->count && deleted->versions[0].version > date) {
        insert_version(live, live->count, deleted->versions[0]);
        remove_version(deleted, deleted->versions[0].version);
    }
}

/* An erased version keeps its place, and is told by its `marker`. */
static void erase_kept(struct model_column *column, int64_t version)
{
    for (size_t i = 0; i + 1 < column->count; i++) {
        for (size_t j = 0; j < column->generations[i].count; j++) {
            if (column->generations[i].versions[j].version == version)
                column->generations[i].versions[j].marker = MARKER_VERSION;
        }
    }
}

int model_apply(struct model *model, struct mutation *mutation, int64_t now_ms)
{
    if (mutation->kind == MUTATION_DELETE_COLUMN || mutation_spans_columns(mutation)) {
        delete_columns(model, mutation, now_ms);
        return 0;
    }

    struct model_column *column =
        column_for(model, mutation->row, mutation->family, mutation->qualifier);
    if (column->count == 0)
        add_generation(column);
    forget_hidden(model, column, now_ms);

    if (mutation->kind == MUTATION_MARKER) {
        if (marker_erases(mutation->marker))
            erase_kept(column, mutation->version);
        return 0;
    }
    if (mutation->kind != MUTATION_DELETE_VERSION)
        return put(model, column, mutation, now_ms);
    if (mutation->is_dated) {
        delete_up_to(column, mutation->version);
        return 0;
    }

    /* The delete of a visible version takes the expired ones with it. */
    struct model_generation *live = &column->generations[column->count - 1];
    size_t visible = visible_count(live, retention_of(model, column->family), now_ms, FOREVER);
    for (size_t i = 0; i < visible; i++) {
        if (live->versions[i].version == mutation->version) {
            live->count = visible;
            remove_version(live, mutation->version);
            break;
        }
    }
    return 0;
}

static void add_printable(struct buf *out, struct slice bytes, char end)
{
    for (size_t i = 0; i < bytes.len; i++) {
        unsigned char c = (unsigned char)bytes.data[i];

        if (c > ' ' && c < 0x7f && c != '%')
            buf_add_byte(out, c);
        else
            buf_printf(out, "%%%02X", c);
    }
    buf_add_byte(out, end);
}

void cell_to_text(const struct cell *cell, bool size_only, struct buf *out)
{
    add_printable(out, cell->row, ' ');
    add_printable(out, cell->family, ':');
    add_printable(out, cell->qualifier, ' ');
    buf_printf(out, "@%" PRId64 " %zu ", cell->version, cell->size);
    if (cell->has_mtime)
        buf_printf(out, "mtime=%" PRId64 " ", cell->mtime_ns);
    if (cell->deadline_ms)
        buf_printf(out, "deadline=%" PRId64 " ", cell->deadline_ms);
    add_printable(out, size_only ? SLICE("") : cell->value, '\n');
}

int scan_to_text(struct store *store, const struct scan *scan, struct buf *out)
{
    struct cursor *cursor;
    struct cell cell;
    int rc = store_scan(store, scan, &cursor);

    while (rc >= 0 && (rc = cursor_next(cursor, &cell)) > 0)
        cell_to_text(&cell, scan->sizes_only, out);
    cursor_close(cursor);
    return rc < 0 ? rc : buf_status(out);
}

static bool is_wanted(const struct scan *scan, const struct model_column *column)
{
    bool matches = scan->column_count == 0;

    for (size_t i = 0; i < scan->column_count; i++)
        matches |= column_matches(&scan->columns[i], column->family, column->qualifier);
    if (!scan->one_row)
        return matches && key_range_holds(scan->rows, column->row);
    return matches && slice_equal(column->row, scan->rows.start) &&
           compare_column(column, column->row, scan->after_family, scan->after_qualifier) > 0;
}

/* The highest version up to `ceiling` that the scan can see; the later generation wins a tie. */
static const struct cell *highest_up_to(const struct model *model,
                                        const struct model_column *column, const struct scan *scan,
                                        int64_t ceiling, int64_t now_ms)
{
    const struct version_range *range = &scan->versions;
    const struct cell *best = NULL;

    for (size_t i = 0; i < column->count; i++) {
        const struct model_generation *generation = &column->generations[i];
        int64_t deleted_from = range->before ? range->before : range->deleted_from_ms;
        int64_t past_from = range->sees_deleted ? deleted_from : FOREVER;
        size_t count =
            visible_count(generation, retention_of(model, column->family), now_ms, past_from);

        past_from = MAX(past_from, first_kept_ms(retention_of(model, column->family), now_ms));
        if (is_behind_delete(column, i, past_from))
            continue;
        for (const struct cell *cell = generation->versions; count > 0; cell++, count--) {
            if (cell->version <= ceiling && version_range_holds(range, cell->version) &&
                !cell->marker && !is_under_date(column, i, cell->version, past_from) &&
                (!best || cell->version >= best->version))
                best = cell;
        }
    }
    return best;
}

const struct cell *model_newest(const struct model *model, const struct model_column *column,
                                int64_t now_ms)
{
    return highest_up_to(model, column, &(struct scan){0}, VERSION_MAX, now_ms);
}

const struct cell *model_highest(const struct model *model, const struct model_column *column,
                                 struct version_range range, int64_t now_ms)
{
    return highest_up_to(model, column, &(struct scan){.versions = range}, VERSION_MAX, now_ms);
}

static void scan_row(const struct model *model, size_t from, size_t to, const struct scan *scan,
                     int64_t now_ms, struct buf *out)
{
    for (size_t i = from; i < to; i++) {
        const struct model_column *column = &model->columns[i];
        int64_t left =
            MIN(MAX(scan->max_versions, 1), retention_of(model, column->family)->versions);
        int64_t ceiling = VERSION_MAX;
        const struct cell *found;

        while (left-- > 0 && is_wanted(scan, column) &&
               (found = highest_up_to(model, column, scan, ceiling, now_ms))) {
            struct cell cell = *found;

            ceiling = cell.version - 1;
            cell.row = column->row;
            cell.family = column->family;
            cell.qualifier = column->qualifier;
            cell.size = cell.value.len;
            cell_to_text(&cell, scan->sizes_only, out);
            if (scan->first_cell_only)
                return;
        }
    }
}

void model_scan(const struct model *model, const struct scan *scan, int64_t now_ms, struct buf *out)
{
    for (size_t i = 0; i < model->count; i++) {
        size_t first = scan->reverse ? model->count - 1 - i : i;
        struct slice row = model->columns[first].row;
        size_t end = first;

        if (first > 0 && slice_equal(model->columns[first - 1].row, row))
            continue;
        while (end < model->count && slice_equal(model->columns[end].row, row))
            end++;
        scan_row(model, first, end, scan, now_ms, out);
    }
}
