/*
 * Writes to tables that have observers or types. Loaded observers run first, and see the caller's
 * mutations. The type check and then the index observer also see what they added. All add to a
 * working copy of the batch, so the write can restart if a cell that one of them read has changed.
 */
#include "engine/base/task.h"
#include "engine/layers/coprocessor/layer.h"
#include "engine/layers/index/indexer.h"
#include "engine/layers/layer.h"
#include "engine/model/attachments.h"

/* An index can be dropped during a write, which then fails with ENOENT and is retried. */
enum {
    MISSING_TABLE_RETRIES = 8
};

struct write_attempt {
    struct coprocessors *layer;
    struct epoch_guard *epoch;
    struct batch *original;
    struct batch work;
    struct events loaded;
    struct events built_in;
    bool disk_is_full;
    bool store_refused; /* the store failed the write, not an observer */
};

/* Calls `visit` for the tables that have attributes or types, until it returns other than 0. */
static int each_table(struct write_attempt *attempt, const struct batch *batch,
                      int (*visit)(struct write_attempt *, const struct schema *))
{
    uint64_t previous = 0;
    int rc = 0;

    for (size_t i = 0; i < batch->count && rc == 0; i++) {
        const struct schema *schema;

        if (batch->mutations[i].table == previous)
            continue;
        previous = batch->mutations[i].table;
        rc = store_schema(attempt->layer->store.inner, previous, &schema);
        if (rc < 0)
            break;
        rc = schema->attributes || schema->declaration_count ? visit(attempt, schema) : 0;
        schema_unref(schema);
    }
    return rc;
}

static int is_watched(struct write_attempt *attempt, const struct schema *schema)
{
    (void)attempt;
    return schema->declaration_count || attachments_of(schema, ATTACHED_OBSERVER).len ||
           schema_has_indexes(schema);
}

static int add_events_loaded(struct write_attempt *attempt, const struct schema *schema)
{
    return events_add_named(&attempt->loaded, &attempt->layer->registry,
                            attachments_of(schema, ATTACHED_OBSERVER), attempt->layer->store.inner,
                            schema);
}

static int add_events_built_in(struct write_attempt *attempt, const struct schema *schema)
{
    int rc = observers_check_loaded(&attempt->layer->registry, schema);

    if (rc < 0 || !attempt->layer->indexer || !schema_has_indexes(schema))
        return rc;
    return events_add(&attempt->built_in, &index_observer, attempt->layer->store.inner, schema);
}

static struct rowfs_cell cell_of(const struct mutation *mutation, int64_t version)
{
    return coprocessor_cell(&(struct cell){mutation->row, mutation->family, mutation->qualifier,
                                           mutation->value, .version = version});
}

static int ask_observer(struct write_attempt *attempt, struct event *event)
{
    const struct batch *batch = attempt->original;
    int rc = 0;

    event->batch = &attempt->work;
    event->indexer = attempt->layer->indexer;
    event->disk_is_full = attempt->disk_is_full;
    for (size_t i = 0; i < batch->count && rc == 0; i++) {
        const struct mutation *mutation = &batch->mutations[i];
        enum rowfs_mutation_kind kind = (enum rowfs_mutation_kind)mutation->kind;
        struct rowfs_cell cell = cell_of(mutation, mutation->version);

        if (mutation->table != event->schema->id || mutation->kind == MUTATION_MARKER)
            continue;
        rc = mutation_is_delete(mutation)
                 ? EVENT_ASK(event, before_delete, &event->visible, kind, &cell)
                 : EVENT_ASK(event, before_put, &event->visible, kind, &cell);
    }
    if (rc == 0)
        rc = EVENT_ASK(event, before_commit, &event->visible);
    event->batch = NULL;
    return rc;
}

/* In ascending order of table id, since the index observer locks each table. */
static int ask_all(struct write_attempt *attempt, struct events *events)
{
    int rc = 0;

    for (uint64_t done = 0; rc == 0;) {
        uint64_t next = UINT64_MAX;

        for (size_t i = 0; i < events->count; i++) {
            if (events->items[i].schema->id > done)
                next = MIN(next, events->items[i].schema->id);
        }
        if (next == UINT64_MAX)
            break;
        for (size_t i = 0; i < events->count && rc == 0; i++) {
            if (events->items[i].schema->id == next)
                rc = ask_observer(attempt, &events->items[i]);
        }
        done = next;
    }
    return rc;
}

static void tell_observer(struct event *event, const struct mutation *mutations, size_t count)
{
    const struct rowfs_observer *observer = event->observer;

    for (const struct mutation *m = mutations; m < mutations + count; m++) {
        enum rowfs_mutation_kind kind = (enum rowfs_mutation_kind)m->kind;
        bool is_delete = mutation_is_delete(m);
        struct rowfs_cell cell = cell_of(m, is_delete ? m->version : m->stored_version);

        if (m->table != event->schema->id || !mutation_may_have_changed(m))
            continue;
        if (is_delete && observer->after_delete)
            observer->after_delete(&event->visible, kind, &cell);
        if (!is_delete && observer->after_put)
            observer->after_put(&event->visible, kind, &cell);
    }
}

/* Makes a copy of the batch that borrows its mutations, and never changes their array. */
static int borrow(struct batch *copy, const struct batch *batch, size_t mutation_count)
{
    int rc = 0;

    *copy = *batch;
    copy->count = mutation_count;
    copy->conditions = NULL;
    copy->condition_count = copy->condition_capacity = copy->capacity = copy->bytes = 0;
    copy->arena = (struct arena){0};
    for (size_t i = 0; i < batch->condition_count && rc == 0; i++)
        rc = batch_require(copy, &batch->conditions[i]);
    return rc;
}

/* Commits the working batch, and leaves what loaded observers added in the caller's. */
static int commit(struct write_attempt *attempt, size_t visible_count)
{
    struct batch *original = attempt->original;
    struct mutation *borrowed = original->capacity ? NULL : original->mutations;
    size_t own_count = original->count;
    size_t own_bytes = original->bytes;
    int rc = 0;

    for (size_t i = own_count; i < visible_count && rc == 0; i++)
        rc = batch_add(original, &attempt->work.mutations[i]);
    if (rc == 0) {
        rc = layer_write_unsynced(attempt->layer->store.inner, &attempt->work);
        attempt->store_refused = rc < 0;
    }
    if (rc < 0) {
        original->count = own_count;
        original->bytes = own_bytes;
        return rc;
    }
    layer_copy_results(original->mutations, attempt->work.mutations, visible_count);
    if (borrowed)
        layer_copy_results(borrowed, attempt->work.mutations, own_count);
    return rc;
}

static int run(struct write_attempt *attempt)
{
    size_t own_count = attempt->original->count;
    int rc = borrow(&attempt->work, attempt->original, own_count);

    if (rc == 0)
        rc = each_table(attempt, &attempt->work, add_events_loaded);
    if (rc == 0)
        rc = ask_all(attempt, &attempt->loaded);

    size_t visible_count = attempt->work.count;
    if (visible_count > own_count)
        epoch_add_tables(attempt->epoch, attempt->work.mutations, visible_count);
    if (rc == 0 && !(attempt->work.is_copy && visible_count == own_count))
        rc = type_guard_check_batch(&attempt->layer->types, &attempt->work);

    /* What an observer adds or reads is atomic with the rest, or a cluster refuses it. */
    if (visible_count > own_count ||
        attempt->work.condition_count > attempt->original->condition_count)
        attempt->work.waived &= ~(unsigned)CAP_CROSS_ROW_ATOMICITY;

    if (rc == 0)
        rc = each_table(attempt, &attempt->work, add_events_built_in);
    if (rc == 0)
        rc = ask_all(attempt, &attempt->built_in);
    if (rc == 0)
        rc = commit(attempt, visible_count);
    events_end(&attempt->built_in);

    rc = layer_sync(attempt->layer->store.inner, &attempt->work, rc);
    for (size_t i = 0; i < attempt->loaded.count && rc >= 0; i++)
        tell_observer(&attempt->loaded.items[i], attempt->original->mutations, own_count);
    events_end(&attempt->loaded);
    return rc;
}

/* After ECANCELED: 0 if the caller's own conditions still hold, so the write can restart. */
static int check_own_conditions(struct write_attempt *attempt)
{
    struct batch conditions;
    int rc = borrow(&conditions, attempt->original, 0);

    if (rc == 0 && conditions.condition_count)
        rc = store_write(attempt->layer->store.inner, &conditions);
    batch_release(&conditions);
    return rc < 0 ? rc : task_check();
}

static int write_with_observers(struct coprocessors *layer, struct epoch_guard *epoch,
                                struct batch *batch)
{
    bool disk_is_full = false;

    for (int missing_tables = 0;;) {
        struct write_attempt attempt = {layer, epoch, batch, .disk_is_full = disk_is_full};
        int rc = run(&attempt);
        bool has_reads = attempt.work.condition_count > batch->condition_count;

        batch_release(&attempt.work);
        if (!attempt.store_refused)
            return rc;
        if (rc == -ECANCELED && has_reads) {
            rc = check_own_conditions(&attempt);
            if (rc < 0)
                return rc;
        } else if (rc == -ENOSPC && !disk_is_full) {
            disk_is_full = true;
        } else if (rc != -ENOENT || missing_tables++ == MISSING_TABLE_RETRIES) {
            return rc;
        }
    }
}

int observed_write(struct store *store, struct batch *batch)
{
    struct coprocessors *layer = coprocessors_of(store);
    struct epoch_guard epoch;

    epoch_enter(&layer->writes, &epoch, batch->mutations, batch->count);

    int rc = type_guard_has_pending(&layer->types)
                 ? 1
                 : each_table(&(struct write_attempt){.layer = layer}, batch, is_watched);
    if (rc > 0)
        rc = write_with_observers(layer, &epoch, batch);
    else if (rc == 0)
        rc = store_write(store->inner, batch);
    epoch_leave(&epoch);
    return rc;
}

/* Observers and most types have to see the new value before it is stored. */
static bool takes_any_count(const struct schema *schema, const struct mutation *put)
{
    enum type type = schema_type(schema, put->family, put->qualifier);

    return !attachments_of(schema, ATTACHED_OBSERVER).len &&
           (type == TYPE_NONE || type == TYPE_BLOB || type == TYPE_INT64);
}

int observed_increment(struct store *store, struct mutation *put, int64_t step, int64_t *sum)
{
    struct coprocessors *layer = coprocessors_of(store);
    const struct schema *schema = NULL;
    struct epoch_guard epoch;

    epoch_enter(&layer->writes, &epoch, put, 1);

    int rc =
        type_guard_has_pending(&layer->types) ? 0 : store_schema(store->inner, put->table, &schema);
    if (schema && takes_any_count(schema, put))
        rc = store_increment(store->inner, put, step, sum);
    schema_unref(schema);
    epoch_leave(&epoch);
    return rc;
}
