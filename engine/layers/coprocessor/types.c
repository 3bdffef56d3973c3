#include "engine/layers/coprocessor/types.h"

#include "engine/base/task.h"
#include "engine/layers/layer.h"
#include "engine/model/value/datum.h"

void type_guard_init(struct type_guard *guard, struct store *store, struct epoch_barrier *writes)
{
    *guard = (struct type_guard){store, writes};
    pthread_mutex_init(&guard->lock, NULL);
    list_init(&guard->pending);
}

void type_guard_release(struct type_guard *guard)
{
    pthread_mutex_destroy(&guard->lock);
}

/* Batches. */

/* The schemas whose types a write to one table must satisfy. */
struct type_rules {
    uint64_t table;
    const struct schema *schemas[2]; /* the pending one or NULL, and the current one */
};

static void rules_release(struct type_rules *rules)
{
    schema_unref(rules->schemas[0]);
    schema_unref(rules->schemas[1]);
    *rules = (struct type_rules){0};
}

/* Reads pending types first, so that it cannot miss a declaration that is becoming current. */
static int rules_load(struct type_rules *rules, struct type_guard *guard, uint64_t table)
{
    if (rules->table == table)
        return 0;
    rules_release(rules);
    rules->table = table;
    if (type_guard_has_pending(guard)) {
        pthread_mutex_lock(&guard->lock);
        list_for_each(link, &guard->pending) {
            const struct schema *schema = container_of(link, struct pending_types, link)->schema;

            if (schema->id == table)
                rules->schemas[0] = schema_ref(schema);
        }
        pthread_mutex_unlock(&guard->lock);
    }

    const struct schema *current;
    int rc = store_schema(guard->store, table, &current);
    rules->schemas[1] = rc < 0 ? NULL : current;
    return rc;
}

static enum type type_by(const struct schema *schema, const struct mutation *mutation)
{
    return schema ? schema_type(schema, mutation->family, mutation->qualifier) : TYPE_NONE;
}

static int check_value(const struct type_rules *rules, const struct mutation *mutation,
                       struct slice value)
{
    struct cell cell = {mutation->row, mutation->family, mutation->qualifier, value};
    struct datum datum;
    int rc = 0;

    for (size_t i = 0; i < ARRAY_SIZE(rules->schemas) && rc == 0; i++) {
        enum type type = type_by(rules->schemas[i], mutation);

        if (type != TYPE_NONE)
            rc = datum_of_cell(&datum, type, &cell);
    }
    return rc;
}

/* Text appended to text is always valid. JSON and numbers must be checked with the old value. */
static bool needs_old_value(const struct type_rules *rules, const struct mutation *mutation)
{
    for (size_t i = 0; i < ARRAY_SIZE(rules->schemas) && mutation->kind == MUTATION_APPEND; i++) {
        enum type type = type_by(rules->schemas[i], mutation);

        if (type == TYPE_JSON || type_is_numeric(type))
            return true;
    }
    return false;
}

static int compare_rows(const struct mutation *a, const struct mutation *b)
{
    return a->table != b->table ? (a->table > b->table ? 1 : -1) : slice_compare(a->row, b->row);
}

/* Deletes of rows and families come before the columns of their row. */
static int compare_columns(const struct mutation *a, const struct mutation *b)
{
    int order = compare_rows(a, b);

    if (order == 0)
        order = mutation_spans_columns(b) - mutation_spans_columns(a);
    if (order == 0)
        order = slice_compare(a->family, b->family);
    return order ? order : slice_compare(a->qualifier, b->qualifier);
}

/* An old version copied along with a newer one may predate the type, so it is not checked. */
static bool is_older_version(const struct batch *batch, const struct mutation *put)
{
    const struct mutation *first = put - (put > batch->mutations);
    const struct mutation *last = MIN(put + 1, batch->mutations + batch->count - 1);

    for (const struct mutation *other = first; other <= last && put->version >= 0; other++) {
        if (other->kind == MUTATION_PUT && other->version > put->version &&
            compare_columns(other, put) == 0)
            return true;
    }
    return false;
}

/* Reads the cell, and adds a condition to the batch that it stays unchanged. */
static int read_old_value(struct store *store, struct batch *batch, const struct mutation *append,
                          struct buf *value)
{
    struct get get = {append->table, NULL, append->row, append->family, append->qualifier};
    struct buf space = {0};
    struct cell cell;
    int found = store_get(store, &get, &cell, &space);
    int rc = found < 0 ? found : layer_require_value(batch, &get, found ? &cell : NULL);

    if (rc == 0)
        rc = buf_set(value, found ? cell.value : SLICE(""));
    buf_release(&space);
    return rc;
}

/* One column's value, followed through a batch. */
struct column_value {
    struct buf value;
    bool is_known;
    bool is_unknowable; /* it depends on chosen versions, or on a delete of its row or family */
};

static int apply_mutation(struct column_value *column, struct store *store, struct batch *batch,
                          const struct mutation *mutation)
{
    if (mutation->kind == MUTATION_MARKER)
        return 0;
    if (mutation->kind == MUTATION_APPEND) {
        int rc = column->is_known ? 0 : read_old_value(store, batch, mutation, &column->value);

        column->is_known = true;
        buf_add_slice(&column->value, mutation->value);
        return rc < 0 ? rc : buf_status(&column->value);
    }
    column->is_known = true;
    column->is_unknowable |= mutation->kind != MUTATION_DELETE_COLUMN && mutation->version >= 0;
    return buf_set(&column->value, mutation->kind == MUTATION_PUT ? mutation->value : SLICE(""));
}

/* `run` is all the mutations of one column, in order. */
static int check_run(struct type_guard *guard, const struct type_rules *rules, struct batch *batch,
                     const struct mutation *const *run, size_t count, bool is_row_deleted)
{
    struct column_value column = {.is_unknowable = is_row_deleted};
    int rc = 0;

    while (count && !needs_old_value(rules, run[count - 1]))
        count--;
    for (size_t i = 0; i < count && rc == 0; i++)
        rc = apply_mutation(&column, guard->store, batch, run[i]);
    if (rc == 0 && count && column.is_unknowable)
        rc = fail_in_cell(fail(EINVAL, "its type cannot be checked for an append in a write that "
                                       "also chooses versions or deletes by row; use put"),
                          run[0]->row, run[0]->family, run[0]->qualifier);
    if (rc == 0 && count)
        rc = check_value(rules, run[0], buf_slice(&column.value));
    buf_release(&column.value);
    return rc;
}

static int compare_in_batch(const void *a, const void *b)
{
    const struct mutation *first = *(const struct mutation *const *)a;
    const struct mutation *second = *(const struct mutation *const *)b;
    int order = compare_columns(first, second);

    return order ? order : (first > second) - (first < second);
}

static int check_appends(struct type_guard *guard, struct type_rules *rules, struct batch *batch)
{
    const struct mutation **sorted = mem_array(batch->count, sizeof(const struct mutation *));
    const struct mutation *wide_delete = NULL;
    int rc = 0;

    if (!sorted)
        return -ENOMEM;
    for (size_t i = 0; i < batch->count; i++)
        sorted[i] = &batch->mutations[i];
    qsort(sorted, batch->count, sizeof(const struct mutation *), compare_in_batch);

    for (size_t start = 0, end = 0; start < batch->count && rc == 0; start = end) {
        while (end < batch->count && compare_columns(sorted[start], sorted[end]) == 0)
            end++;
        if (mutation_spans_columns(sorted[start]))
            wide_delete = sorted[start];
        else if ((rc = rules_load(rules, guard, sorted[start]->table)) == 0)
            rc = check_run(guard, rules, batch, sorted + start, end - start,
                           wide_delete && compare_rows(wide_delete, sorted[start]) == 0);
    }
    free(sorted);
    return rc;
}

int type_guard_check_batch(struct type_guard *guard, struct batch *batch)
{
    struct type_rules rules = {0};
    bool has_appends = false;
    size_t bytes = 0;
    int rc = 0;

    for (size_t i = 0; i < batch->count && rc == 0; i++) {
        const struct mutation *mutation = &batch->mutations[i];

        if (mutation_is_delete(mutation) || is_older_version(batch, mutation))
            continue;
        if ((bytes += mutation->value.len) > 64 * KIB)
            task_will_block();
        rc = rules_load(&rules, guard, mutation->table);
        if (rc == 0 && needs_old_value(&rules, mutation))
            has_appends = true;
        else if (rc == 0)
            rc = check_value(&rules, mutation, mutation->value);
    }
    if (rc == 0 && has_appends)
        rc = check_appends(guard, &rules, batch);
    rules_release(&rules);
    return rc;
}

/* Declarations. */

static int check_stored_cells(struct store *store, const struct scan *scan,
                              const struct schema *before, const struct schema *after)
{
    struct cursor *cursor;
    struct datum datum;
    struct cell cell;
    int rc = store_scan(store, scan, &cursor);

    while (rc == 0 && (rc = cursor_next(cursor, &cell)) > 0) {
        enum type type = schema_type(after, cell.family, cell.qualifier);

        rc = type == schema_type(before, cell.family, cell.qualifier)
                 ? 0
                 : datum_of_cell(&datum, type, &cell);
        if (rc == -EINVAL)
            error_prefix("the type was not declared");
    }
    cursor_close(cursor);
    return rc;
}

int type_guard_bind(struct type_guard *guard, struct pending_types *pending,
                    const struct schema *schema)
{
    pending->schema = schema;
    pthread_mutex_lock(&guard->lock);
    list_append(&guard->pending, &pending->link);
    atomic_fetch_add(&guard->pending_count, 1);
    pthread_mutex_unlock(&guard->lock);

    task_will_block();
    return epoch_barrier_wait(guard->writes, schema->id);
}

int type_guard_begin(struct type_guard *guard, struct pending_types *pending,
                     const struct schema *before, const struct schema *after)
{
    struct column families[FAMILIES_MAX];
    struct scan scan = {.table = before->id, .columns = families};

    for (size_t i = 0; i < after->family_count && after->declaration_count; i++) {
        struct slice name = slice_str(after->families[i].name);

        if (schema_types_differ(before, after, name))
            families[scan.column_count++] = (struct column){name, .match = COLUMN_PREFIX};
    }
    if (scan.column_count == 0)
        return 0;

    int rc = type_guard_bind(guard, pending, after);
    return rc < 0 ? rc : check_stored_cells(guard->store, &scan, before, after);
}

void type_guard_end(struct type_guard *guard, struct pending_types *pending)
{
    if (!pending->schema)
        return;
    pthread_mutex_lock(&guard->lock);
    list_remove(&pending->link);
    atomic_fetch_sub(&guard->pending_count, 1);
    pthread_mutex_unlock(&guard->lock);
    pending->schema = NULL;
}

/* Bulk loads. */

struct checked_loader {
    struct loader loader;
    struct loader *inner;
    struct schema *schema;
    struct buf row, family, qualifier; /* of the last declared column that was checked */
};

static int add_checked(struct loader *loader, const struct cell *cell)
{
    struct checked_loader *checked = container_of(loader, struct checked_loader, loader);
    enum type type = schema_type(checked->schema, cell->family, cell->qualifier);
    struct datum datum;

    if (type != TYPE_NONE && !(slice_equal(cell->qualifier, buf_slice(&checked->qualifier)) &&
                               slice_equal(cell->row, buf_slice(&checked->row)) &&
                               slice_equal(cell->family, buf_slice(&checked->family)))) {
        int rc = datum_of_cell(&datum, type, cell);

        if (rc < 0 || (rc = buf_set(&checked->row, cell->row)) < 0 ||
            (rc = buf_set(&checked->family, cell->family)) < 0 ||
            (rc = buf_set(&checked->qualifier, cell->qualifier)) < 0)
            return rc;
    }
    return checked->inner->ops->add(checked->inner, cell);
}

/* Frees the wrapper, and returns the loader that it wrapped. */
static struct loader *unwrap(struct loader *loader)
{
    struct checked_loader *checked = container_of(loader, struct checked_loader, loader);
    struct loader *inner = checked->inner;

    schema_unref(checked->schema);
    buf_release(&checked->row);
    buf_release(&checked->family);
    buf_release(&checked->qualifier);
    free(checked);
    return inner;
}

static int commit_checked(struct loader *loader, uint64_t *table)
{
    loader = unwrap(loader);
    return loader->ops->commit(loader, table);
}

static void abandon_checked(struct loader *loader)
{
    loader = unwrap(loader);
    loader->ops->abandon(loader);
}

int type_guard_load(struct type_guard *guard, const struct schema *draft, struct loader **loader)
{
    static const struct loader_ops ops = {add_checked, commit_checked, abandon_checked};

    if (draft->declaration_count == 0)
        return store_load(guard->store, draft, loader);

    struct checked_loader *checked = mem_alloc(sizeof(*checked));
    if (!checked)
        return -ENOMEM;
    *checked = (struct checked_loader){{&ops}, .schema = schema_clone(draft)};

    int rc = checked->schema ? store_load(guard->store, draft, &checked->inner) : -ENOMEM;
    if (rc < 0)
        unwrap(&checked->loader);
    else
        *loader = &checked->loader;
    return rc;
}
