/* Opens and closes the engine, and presents it as a store. */
#include "engine/local/local.h"

#include "engine/base/report.h"
#include "engine/local/admin/admin.h"
#include "engine/local/background/compact.h"
#include "engine/local/background/flush.h"
#include "engine/local/background/log_upkeep.h"
#include "engine/local/inspect.h"
#include "engine/local/read_view.h"
#include "engine/local/repair/repair.h"
#include "engine/local/scan/split_points.h"
#include "engine/local/scan/table_times.h"
#include "engine/local/state/recover.h"
#include "engine/local/write/write.h"

static int local_tables(struct store *store, uint64_t parent, struct schema_list *list)
{
    struct catalog *catalog = local_catalog(local_of(store));
    int rc = 0;

    for (const struct table *table = NULL;
         rc == 0 && (table = catalog_next_child(catalog, parent, table));)
        rc = schema_list_add(list, table->schema);
    catalog_unref(catalog);
    return rc;
}

static int local_find(struct store *store, uint64_t parent, struct slice name,
                      const struct schema **schema)
{
    struct catalog *catalog = local_catalog(local_of(store));
    const struct table *table = catalog_find_name(catalog, parent, name);

    *schema = table ? schema_ref(table->schema) : NULL;
    catalog_unref(catalog);
    return *schema ? 0 : fail(ENOENT, "there is no table '%.*s'", SLICE_ARG(name));
}

static int local_schema(struct store *store, uint64_t id, const struct schema **schema)
{
    struct local *local = local_of(store);

    struct lane *lane = lane_enter(&local->catalog_lock);
    const struct table *table = catalog_find_id(local->catalog, id);
    *schema = table ? schema_ref(table->schema) : NULL;
    lane_leave(lane);
    return table ? 0 : fail_table_gone();
}

static int local_sync(struct store *store)
{
    return log_sync_published(&local_of(store)->log, UINT64_MAX);
}

static void local_settings(struct store *store, struct settings *settings)
{
    struct local *local = local_of(store);

    struct lane *lane = lane_enter(&local->catalog_lock);
    *settings = local->catalog->settings;
    lane_leave(lane);
}

static int apply_settings(struct catalog *draft, void *lines)
{
    int rc = settings_apply(&draft->stored, *(struct slice *)lines);

    return rc < 0 ? rc : settings_apply(&draft->settings, *(struct slice *)lines);
}

static int local_configure(struct store *store, struct slice lines)
{
    return local_commit(local_of(store), apply_settings, &lines);
}

static int local_space(struct store *store, struct space *space)
{
    return disk_space(&local_of(store)->disk, space);
}

static int64_t local_now_ms(struct store *store)
{
    return clock_time_ms(&local_of(store)->clock);
}

void local_abandon(struct store *store)
{
    struct local *local = local_of(store);

    scheduler_stop(&local->scheduler);
    scheduler_release(&local->scheduler);
    local->pool.keeps_files = true;
    catalog_unref(local->catalog);
    log_release(&local->log);
    if (local->writer)
        writer_release(local->writer);
    free(local->writer);
    version_cache_release(&local->version_cache);
    if (local->owns_env)
        local->disk.env->ops->destroy(local->disk.env);
    free(local->location);
    free(local);
}

/* Once the log is synced nothing can be lost. Emptying it only makes the next mount quick. */
static int write_out(struct local *local)
{
    int rc = disk_check(&local->disk);

    if (rc == 0)
        rc = log_add_sync_marker(&local->log);
    if (rc < 0)
        return rc;

    /* The last edit says how far the log reaches, and keeps the expiry clock. */
    if (log_empty(local) < 0)
        report(LOG_WARNING, "the latest writes stay in the log: %s", error_message());
    if (local_commit(local, NULL, NULL) < 0 || manifest_mark(&local->manifest) < 0)
        report(LOG_WARNING, "cannot mark the store as closed: %s", error_message());
    return 0;
}

static int local_close(struct store *store)
{
    struct local *local = local_of(store);

    scheduler_stop(&local->scheduler);
    int rc = store->traits.read_only ? 0 : write_out(local);
    local_abandon(store);
    return rc;
}

static const struct store_ops local_ops = {
    .close = local_close,
    .tables = local_tables,
    .find = local_find,
    .schema = local_schema,
    .create = local_create,
    .alter = local_alter,
    .admin = local_admin,
    .table_times = local_table_times,
    .read_view_begin = local_read_view_begin,
    .read_view_keep = local_read_view_keep,
    .read_view_narrow = local_read_view_narrow,
    .read_view_schema = local_read_view_schema,
    .read_view_end = local_read_view_end,
    .get = local_get,
    .scan = local_scan,
    .write = local_write,
    .sync = local_sync,
    .reserve = local_reserve,
    .load = local_load,
    .settings = local_settings,
    .configure = local_configure,
    .split_points = local_split_points,
    .regions = local_regions,
    .regions_through = local_regions_through,
    .stats = local_stats,
    .space = local_space,
    .now_ms = local_now_ms,
    .backup_image = local_backup_image,
    .health = local_health,
};

static void init(struct local *local, const struct local_options *options)
{
    static role_step *const steps[ROLE_COUNT] = {
        [ROLE_LOG] = log_upkeep_step, [ROLE_FLUSH] = flush_step, [ROLE_COMPACT] = compact_step};

    *local = (struct local){
        .location = mem_strdup(options->location),
        .owns_env = options->owns_env,
        .disk = {.env = options->env, .breaking = ATOMIC_FLAG_INIT},
        .clock = {.env = options->env, .lock = PTHREAD_MUTEX_INITIALIZER},
        .writer = mem_zalloc(sizeof(*local->writer)),
        .manifest = {.disk = &local->disk},
        .edit_lock = PTHREAD_MUTEX_INITIALIZER,
        .write_lock = PTHREAD_MUTEX_INITIALIZER,
        .progress = PTHREAD_COND_INITIALIZER,
    };
    local->store = (struct store){
        .ops = &local_ops,
        .traits = {.read_only = options->read_only,
                   .stepped = options->stepped,
                   .cache_ttl_ms = FOREVER,
                   .location = local->location,
                   .capabilities = CAP_ALL,
                   .spill_directory = options->spills_here ? local->location : NULL},
    };
    lane_lock_init(&local->catalog_lock);
    file_pool_init(&local->pool, &local->disk);
    version_cache_init(&local->version_cache);
    list_init(&local->latches);
    pin_list_init(&local->pins);
    log_init(&local->log, &local->disk);
    scheduler_init(&local->scheduler, local, steps, options->stepped || options->read_only);
}

int local_open(const struct local_options *options, struct store **store)
{
    struct local *local = mem_alloc(sizeof(*local));

    if (!local) {
        if (options->owns_env)
            options->env->ops->destroy(options->env);
        return -ENOMEM;
    }
    init(local, options);

    int rc = local->location && local->writer ? local_recover(local, options->settings) : -ENOMEM;
    if (rc == 0) {
        local->store.traits.identity = local->catalog->store_id;
        local->pool.keeps_files = options->read_only;
        if (options->stops_clock)
            clock_stop(&local->clock);
        rc = scheduler_start(&local->scheduler);
    }
    if (rc < 0)
        local_abandon(&local->store);
    else
        *store = &local->store;
    return rc;
}

int local_step(struct store *store)
{
    int64_t wait_ms = FOREVER;
    int rc = 0;

    for (enum role role = 0; role < ROLE_COUNT && rc == 0 && !store->traits.read_only; role++)
        rc = scheduler_step(&local_of(store)->scheduler, role, &wait_ms);
    return rc;
}
