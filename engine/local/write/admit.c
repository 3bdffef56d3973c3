#include "engine/local/write/admit.h"

#include "engine/base/report.h"
#include "engine/base/task.h"
#include "engine/local/key.h"
#include "engine/local/work/policy.h"

enum {
    STALL_REPORT_INTERVAL_MS = 10 * 1000
};

enum obstacle {
    OBSTACLE_NONE,
    OBSTACLE_QUIET_TABLE,
    OBSTACLE_BUDGET,
    OBSTACLE_MEMSTORE,
    OBSTACLE_FILES,
};

static const char *const explanations[] = {
    [OBSTACLE_BUDGET] = "the memstores together reached memstore_size",
    [OBSTACLE_MEMSTORE] = "a memstore reached flush_size times block_multiplier",
    [OBSTACLE_FILES] = "a region has too many store files",
};

/* Waiting for a compaction makes sense only if one is coming. */
static bool awaits_compaction(struct local *local, const struct table *table,
                              const struct shelf *shelf, const struct tuning *tuning)
{
    return shelf_file_count(shelf) >= blocking_file_count(tuning) &&
           table->life->compaction_retry_ms < local->clock_ms &&
           policy_minor(shelf, (size_t)tuning->compaction_min, true).count > 0;
}

static int obstacle_in_shelf(struct local *local, struct table *table, const struct shelf *shelf)
{
    struct tuning tuning = catalog_tuning(local->catalog, table);

    if (local->memstore_bytes >= (uint64_t)local->catalog->settings.memstore_size)
        return OBSTACLE_BUDGET;
    if (shelf_memory(shelf) >= (uint64_t)(tuning.flush_size * tuning.block_multiplier))
        return OBSTACLE_MEMSTORE;
    return awaits_compaction(local, table, shelf, &tuning) ? OBSTACLE_FILES : OBSTACLE_NONE;
}

/* An enum obstacle, or an error. */
static int obstacle_to(struct local *local, const struct mutation *mutation, struct table *table)
{
    const struct schema *schema = table->schema;
    int family_at = schema_family_index(schema, mutation->family);
    size_t region_at = 0;

    if (schema->is_snapshot)
        return fail(EROFS, "a snapshot cannot be changed");
    if (table->life->is_quiet)
        return OBSTACLE_QUIET_TABLE;
    if (family_at < 0 && !mutation_is_delete(mutation))
        return fail(EUNKNOWN_FAMILY, "no such family");

    if (table->region_count > 1) {
        if (key_for_row(&local->writer.key, mutation->row, KEY_ROW) < 0)
            return -ENOMEM;
        region_at = table_find_region(table, buf_slice(&local->writer.key));
    }

    int obstacle = OBSTACLE_NONE;
    for (size_t i = 0; i < schema->family_count && obstacle == OBSTACLE_NONE; i++) {
        if ((int)i == family_at || mutation->kind == MUTATION_DELETE_ROW)
            obstacle = obstacle_in_shelf(local, table, &table->regions[region_at]->shelves[i]);
    }
    return obstacle;
}

static int find_obstacle(struct local *local, const struct batch *batch, bool flushes_are_stuck,
                         struct table **table)
{
    for (size_t i = 0; i < batch->count; i++) {
        const struct mutation *mutation = &batch->mutations[i];
        int rc = mutation_check(mutation, local->catalog->settings.max_value_size);

        *table = catalog_find_id(local->catalog, mutation->table);
        if (rc == 0)
            rc = *table ? obstacle_to(local, mutation, *table) : fail_table_gone();
        if (rc != OBSTACLE_NONE &&
            !(flushes_are_stuck && (rc == OBSTACLE_BUDGET || rc == OBSTACLE_MEMSTORE)))
            return rc;
    }
    return OBSTACLE_NONE;
}

static void note_stall(struct local *local, const struct table *table, enum obstacle obstacle)
{
    struct table_life *life = table->life;
    int64_t now_ms = local_clock(local);

    tally(&life->counters.stalls, 1);
    if (now_ms - life->stall_reported_ms < STALL_REPORT_INTERVAL_MS)
        return;
    life->stall_reported_ms = now_ms;
    report(LOG_WARNING, "writes to the table %s are blocked: %s", table->schema->name,
           explanations[obstacle]);
}

static int wait_for(struct local *local, enum role role)
{
    struct scheduler *scheduler = &local->scheduler;
    int64_t due_ms = FOREVER;

    scheduler_wake(scheduler, role);
    if (!scheduler->is_stepped)
        return task_wait(&local->progress, &local->write_lock);

    pthread_mutex_unlock(&local->write_lock);
    scheduler_step(scheduler, role, &due_ms);
    pthread_mutex_lock(&local->write_lock);
    return 0;
}

int admit_batch(struct local *local, const struct batch *batch)
{
    bool flushes_are_stuck = false;
    bool has_stalled = false;

    for (;;) {
        struct table *table = NULL;
        int rc = batch->count ? disk_check(&local->disk) : 0;

        if (rc == 0)
            rc = find_obstacle(local, batch, flushes_are_stuck, &table);
        if (rc <= OBSTACLE_NONE || !table)
            return rc;

        enum obstacle obstacle = (enum obstacle)rc;
        enum role role = obstacle == OBSTACLE_FILES ? ROLE_COMPACT : ROLE_FLUSH;
        int64_t since_us = steady_now_us();
        uint64_t id = table->schema->id;

        if (obstacle != OBSTACLE_QUIET_TABLE && !has_stalled)
            note_stall(local, table, obstacle);
        has_stalled |= obstacle != OBSTACLE_QUIET_TABLE;
        rc = wait_for(local, role);
        table = catalog_find_id(local->catalog, id);
        if (table && obstacle != OBSTACLE_QUIET_TABLE)
            tally(&table->life->counters.stall_ms,
                  (uint64_t)(steady_now_us() - since_us + 500) / 1000);

        if (rc == 0 && (obstacle == OBSTACLE_BUDGET || obstacle == OBSTACLE_MEMSTORE))
            rc = scheduler_failure(&local->scheduler, ROLE_FLUSH);
        /* On a full disk the log's room bounds the memstores, and deletes must get through. */
        flushes_are_stuck |= rc == -ENOSPC;
        if (rc < 0 && rc != -ENOSPC)
            return rc == -EINTR ? rc : fail_within(rc, "memory is full and cannot be flushed");
    }
}
