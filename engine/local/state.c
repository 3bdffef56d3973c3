#include "engine/local/state.h"

#include "engine/base/task.h"
#include "engine/local/catalog/manifest.h"

int64_t local_advance_clock(struct local *local, int64_t ms)
{
    int64_t clock = local->clock_ms;

    while (clock < ms && !atomic_compare_exchange_weak(&local->clock_ms, &clock, ms))
        continue;
    return MAX(clock, ms);
}

int64_t local_clock(struct local *local)
{
    return local_advance_clock(local, disk_now_ms(&local->disk));
}

void local_pin(struct local *local, struct local_moment *pinned)
{
    /* Together, or a later catalog could have compacted away what the sequence should show. */
    pthread_mutex_lock(&local->catalog_lock);
    pinned->catalog = catalog_ref(local->catalog);
    pinned->moment.sequence = local->sequence;
    pthread_mutex_unlock(&local->catalog_lock);
    pinned->moment.now_ms = local_clock(local);
}

struct catalog *local_catalog(struct local *local)
{
    pthread_mutex_lock(&local->catalog_lock);
    struct catalog *catalog = catalog_ref(local->catalog);
    pthread_mutex_unlock(&local->catalog_lock);
    return catalog;
}

int local_table(struct local *local, uint64_t id, struct table **table)
{
    pthread_mutex_lock(&local->catalog_lock);
    *table = catalog_find_id(local->catalog, id);
    if (*table)
        table_ref(*table);
    pthread_mutex_unlock(&local->catalog_lock);
    return *table ? 0 : fail_table_gone();
}

/* With the write lock: stamps the memstores that have just stopped taking writes, and sums all. */
static void take_stock(struct local *local, const struct catalog *catalog)
{
    uint64_t bytes = 0;

    local->stock_takings++;
    for (struct place at = {0}; catalog_next_shelf(catalog, &at);) {
        for (size_t i = 0; i < at.shelf->memstore_count; i++) {
            struct memstore *memstore = at.shelf->sources[i].memstore;

            if (memstore->last_stock_taking != local->stock_takings)
                bytes += memstore->bytes;
            memstore->last_stock_taking = local->stock_takings;
            if (i > 0 && !memstore->is_frozen) {
                memstore->is_frozen = true;
                memstore->frozen_at = local->sequence;
            }
        }
    }
    local->memstore_bytes = bytes;
}

void local_install(struct local *local, struct catalog *catalog)
{
    struct catalog *old = local->catalog;

    pthread_mutex_lock(&local->write_lock);
    take_stock(local, catalog);
    pthread_mutex_lock(&local->catalog_lock);
    local->catalog = catalog;
    for (size_t i = 0; old && i < old->table_count; i++) {
        if (!catalog_find_id(catalog, old->tables[i]->schema->id))
            counters_add_to(&old->tables[i]->life->counters, &local->of_dropped_tables);
    }
    pthread_mutex_unlock(&local->catalog_lock);
    pthread_cond_broadcast(&local->progress);
    pthread_mutex_unlock(&local->write_lock);

    cache_resize(&local->pool.cache, catalog->settings.cache_size);
    catalog_unref(old);
    for (enum role role = 0; role < ROLE_COUNT; role++)
        scheduler_wake(&local->scheduler, role);
}

static int write_manifest(struct local *local, const struct catalog *draft)
{
    struct checkpoint checkpoint = {.clock_ms = local_clock(local)};
    struct buf content = {0};

    pthread_mutex_lock(&local->write_lock);
    checkpoint.synced = local->sequence;
    checkpoint.replay_from = catalog_first_unflushed(draft);
    pthread_mutex_unlock(&local->write_lock);
    checkpoint.replay_from = MIN(checkpoint.replay_from, checkpoint.synced + 1);
    checkpoint.log_number = log_status(&local->log).newest_number;
    checkpoint.last_file_number = local->disk.last_number;

    /* Else a flush could outlast the rest of its transaction, or any edit the writes before it. */
    int rc = log_sync(&local->log, checkpoint.synced);
    if (rc == 0)
        rc = manifest_encode(draft, &checkpoint, &content);
    if (rc == 0)
        rc = manifest_write(&local->disk, buf_slice(&content));
    if (log_lend(&local->log, rc, BORROWER_MANIFEST)) {
        rc = manifest_write(&local->disk, buf_slice(&content));
        log_reclaim(&local->log);
    }
    if (rc == 0) {
        local->replay_from = checkpoint.replay_from;
        log_note_manifest(&local->log, content.len);
    }
    buf_release(&content);
    return rc;
}

static int run_edit(struct local *local, catalog_edit *edit, void *arg, bool is_durable)
{
    task_will_block();
    pthread_mutex_lock(&local->edit_lock);

    struct catalog *draft = catalog_copy(local->catalog);
    int rc = draft ? disk_check(&local->disk) : -ENOMEM;
    if (rc == 0 && edit)
        rc = edit(local, draft, arg);
    if (rc == 0 && is_durable)
        rc = write_manifest(local, draft);
    if (rc == 0) {
        local_install(local, draft);
        log_trim(&local->log, local->replay_from);
    } else {
        catalog_unref(draft);
    }

    pthread_mutex_unlock(&local->edit_lock);
    return MIN(rc, 0);
}

int local_commit(struct local *local, catalog_edit *edit, void *arg)
{
    return run_edit(local, edit, arg, true);
}

int local_publish(struct local *local, catalog_edit *edit, void *arg)
{
    return run_edit(local, edit, arg, false);
}

void local_signal_progress(struct local *local)
{
    pthread_mutex_lock(&local->write_lock);
    pthread_cond_broadcast(&local->progress);
    pthread_mutex_unlock(&local->write_lock);
}
