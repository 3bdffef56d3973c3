/* Dispatch down a stack of layers, and the few rules that are the same on every back end. */
#include "engine/model/store.h"

#include "engine/base/task.h"
#include "engine/base/units.h"

/* Moves `store` down to the first layer that has `op`. A back end has them all. */
#define DESCEND_TO(op)                                                                             \
    while (!store->ops->op)                                                                        \
    store = store->inner

static int check_writable(const struct store *store)
{
    if (store->traits.read_only)
        return fail(EROFS, "the store is mounted read-only");

    /* A change to a cluster may take several calls, and a signal must not come between them. */
    if (!store_has(store, CAP_CERTAIN_WRITES))
        task_must_finish();
    return 0;
}

/* Once the store has changed, the request that changed it may no longer fail with EINTR. */
static int note_change(int rc)
{
    if (rc >= 0)
        task_must_finish();
    return rc;
}

int store_close(struct store *store)
{
    struct error first = {0};

    while (store) {
        struct store *inner = store->inner;
        int rc = store->ops->close(store);

        if (rc < 0 && !first.code)
            error_save(&first, rc);
        store = inner;
    }
    return first.code ? error_raise(&first) : 0;
}

int store_tables(struct store *store, uint64_t parent, struct schema_list *list)
{
    DESCEND_TO(tables);
    *list = (struct schema_list){0};

    int rc = store->ops->tables(store, parent, list);
    if (rc < 0)
        schema_list_release(list);
    return rc;
}

int store_find(struct store *store, uint64_t parent, struct slice name,
               const struct schema **schema)
{
    DESCEND_TO(find);
    return store->ops->find(store, parent, name, schema);
}

int store_schema(struct store *store, uint64_t table, const struct schema **schema)
{
    DESCEND_TO(schema);
    return store->ops->schema(store, table, schema);
}

int store_create(struct store *store, const struct schema *draft, uint64_t *table)
{
    uint64_t unwanted;
    int rc = check_writable(store);

    DESCEND_TO(create);
    return rc < 0 ? rc : note_change(store->ops->create(store, draft, table ? table : &unwanted));
}

int store_alter(struct store *store, uint64_t table, schema_edit *edit, void *arg)
{
    int rc = check_writable(store);

    DESCEND_TO(alter);
    return rc < 0 ? rc : note_change(store->ops->alter(store, table, edit, arg));
}

uint64_t restore_source(uint64_t table, struct slice *argument)
{
    struct slice name = *argument, digits;
    int64_t id;

    if (!slice_cut(&name, '/', &digits) || !parse_count(digits, &id) || id == 0)
        return table;
    *argument = name;
    return (uint64_t)id;
}

int store_admin(struct store *store, uint64_t table, enum admin_verb verb, struct slice argument)
{
    int rc = check_writable(store);

    DESCEND_TO(admin);
    if (rc == 0)
        rc = store->ops->admin(store, table, verb, argument);

    bool is_repeatable = verb == ADMIN_FLUSH || verb == ADMIN_COMPACT ||
                         verb == ADMIN_MAJOR_COMPACT || verb == ADMIN_RESET_CLOCK;
    return is_repeatable ? rc : note_change(rc);
}

int store_table_times(struct store *store, uint64_t table, struct table_times *times)
{
    if (!store_has(store, CAP_SOLE_WRITER)) {
        int64_t now_ms = store_now_ms(store);

        *times = (struct table_times){ns_of_ms(now_ms), now_ms, .is_estimate = true};
        return 0;
    }
    DESCEND_TO(table_times);
    return store->ops->table_times(store, table, times);
}

int store_read_view_begin(struct store *store, const struct read_view **read_view)
{
    DESCEND_TO(read_view_begin);
    return store->ops->read_view_begin(store, read_view);
}

int store_read_view_keep(struct store *store, const struct read_view *read_view, uint64_t table)
{
    if (!store_has(store, CAP_READ_VIEWS))
        return 0;
    DESCEND_TO(read_view_keep);
    return store->ops->read_view_keep(store, read_view, table);
}

void store_read_view_narrow(struct store *store, const struct read_view *read_view)
{
    if (!store_has(store, CAP_READ_VIEWS))
        return;
    DESCEND_TO(read_view_narrow);
    store->ops->read_view_narrow(store, read_view);
}

int store_schema_for(struct store *store, const struct read_view *read_view, uint64_t table,
                     const struct schema **schema)
{
    int rc = store_schema(store, table, schema);

    if (rc != -ENOENT || !read_view || !store_has(store, CAP_READ_VIEWS))
        return rc;
    DESCEND_TO(read_view_schema);
    return store->ops->read_view_schema(store, read_view, table, schema);
}

int store_read_view_of(struct store *store, uint64_t table, const struct read_view **read_view)
{
    const struct read_view *begun = NULL;
    int rc = store_read_view_begin(store, &begun);

    if (rc == 0)
        rc = store_read_view_keep(store, begun, table);
    if (rc < 0) {
        store_read_view_end(store, begun);
        return rc;
    }
    store_read_view_narrow(store, begun);
    *read_view = begun;
    return 0;
}

void store_read_view_end(struct store *store, const struct read_view *read_view)
{
    DESCEND_TO(read_view_end);
    if (read_view)
        store->ops->read_view_end(store, read_view);
}

int store_get(struct store *store, const struct get *get, struct cell *cell, struct buf *value)
{
    DESCEND_TO(get);
    return store->ops->get(store, get, cell, value);
}

int store_scan(struct store *store, const struct scan *scan, struct cursor **cursor)
{
    DESCEND_TO(scan);
    *cursor = NULL;
    return store->ops->scan(store, scan, cursor);
}

static int add_family(struct schema *draft, void *name)
{
    int rc = schema_admits_family(draft, *(struct slice *)name);

    return rc < 0 ? rc : MIN(schema_add_family(draft, *(struct slice *)name), 0);
}

static int add_missing_families(struct store *store, struct batch *batch)
{
    int rc = 0;

    for (size_t i = 0; i < batch->count && rc == 0; i++) {
        struct mutation *mutation = &batch->mutations[i];
        const struct schema *schema;

        if (mutation_is_delete(mutation))
            continue;
        rc = store_schema(store, mutation->table, &schema);
        if (rc < 0)
            break;
        rc = schema_admits_family(schema, mutation->family);
        if (rc == 0 && schema_family_index(schema, mutation->family) < 0)
            rc = store_alter(store, mutation->table, add_family, &mutation->family);
        schema_unref(schema);
    }
    return rc;
}

int store_write(struct store *store, struct batch *batch)
{
    /* A batch of conditions alone is a read. */
    int rc = batch->count ? check_writable(store) : 0;

    DESCEND_TO(write);
    while (rc == 0) {
        rc = store->ops->write(store, batch);
        if (rc != -EUNKNOWN_FAMILY)
            break;
        rc = add_missing_families(store, batch);
    }
    return batch->count ? note_change(rc) : rc;
}

int store_increment(struct store *store, struct mutation *put, int64_t step, int64_t *sum)
{
    int rc = check_writable(store);

    if (rc < 0 || store_has(store, CAP_LOCAL_READS))
        return rc;
    DESCEND_TO(increment);
    return store->ops->increment(store, put, step, sum);
}

int store_sync(struct store *store)
{
    DESCEND_TO(sync);
    return store->ops->sync(store);
}

int store_reserve(struct store *store, int64_t bytes)
{
    int rc = bytes > 0 ? check_writable(store) : 0;

    DESCEND_TO(reserve);
    return rc < 0 || bytes == 0 ? rc : store->ops->reserve(store, bytes);
}

int store_load(struct store *store, const struct schema *draft, struct loader **loader)
{
    int rc = check_writable(store);

    if (rc == 0 && draft->salt)
        rc = fail(EINVAL, "a salted table cannot be bulk-loaded");
    DESCEND_TO(load);
    return rc < 0 ? rc : store->ops->load(store, draft, loader);
}

int store_backup_image(struct store *store, struct backup_image **image)
{
    if (!store_has(store, CAP_BACKUP))
        return fail(EOPNOTSUPP, "a cluster has no files to back up here; use HBase's snapshots, or "
                                "rowfs export with --format cells");
    DESCEND_TO(backup_image);
    return store->ops->backup_image(store, image);
}

void store_settings(struct store *store, struct settings *settings)
{
    DESCEND_TO(settings);
    store->ops->settings(store, settings);
}

int store_configure(struct store *store, struct slice lines)
{
    int rc = check_writable(store);

    DESCEND_TO(configure);
    return rc < 0 ? rc : note_change(store->ops->configure(store, lines));
}

int store_regions(struct store *store, uint64_t table, struct region_list *list)
{
    DESCEND_TO(regions);
    *list = (struct region_list){0};

    int rc = store->ops->regions(store, table, list);
    if (rc < 0)
        region_list_release(list);
    return rc;
}

int store_regions_through(struct store *store, uint64_t table, struct slice row, size_t count,
                          struct region_list *list)
{
    DESCEND_TO(regions_through);
    *list = (struct region_list){0};

    int rc = store->ops->regions_through(store, table, row, count, list);
    if (rc < 0)
        region_list_release(list);
    return rc;
}

int store_measured_regions(struct store *store, uint64_t table, struct region_list *list)
{
    int rc = store_regions(store, table, list);

    if (rc < 0 || store_has(store, CAP_SOLE_WRITER))
        return rc;
    DESCEND_TO(measure_regions);
    rc = store->ops->measure_regions(store, list);
    if (rc < 0)
        region_list_release(list);
    return rc;
}

int store_split_points(struct store *store, uint64_t table, struct key_range rows, uint64_t bytes,
                       struct buf *split_points)
{
    if (!store_has(store, CAP_SPLIT_POINTS))
        return 0;
    DESCEND_TO(split_points);
    return store->ops->split_points(store, table, rows, bytes, split_points);
}

int store_stats(struct store *store, uint64_t table, struct stats *stats)
{
    DESCEND_TO(stats);
    *stats = (struct stats){0};
    return store->ops->stats(store, table, stats);
}

int store_space(struct store *store, struct space *space)
{
    DESCEND_TO(space);
    return store->ops->space(store, space);
}

void store_health(struct store *store, struct health *health)
{
    *health = (struct health){0};
    while (store && !store->ops->health)
        store = store->inner;
    if (store)
        store->ops->health(store, health);
}

int64_t store_now_ms(struct store *store)
{
    DESCEND_TO(now_ms);
    return store->ops->now_ms(store);
}
