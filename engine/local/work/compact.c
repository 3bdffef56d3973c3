#include "engine/local/work/compact.h"

#include "engine/local/work/region_walk.h"
#include "engine/local/work/rewrite.h"
#include "engine/local/work/split.h"

enum {
    TABLE_RETRY_MS = 5000
};

/* After a compaction failed with EIO: finds the input that cannot be read, to leave it alone. */
static void mark_damaged(const struct source *run, size_t count)
{
    struct error first;

    error_save(&first, -EIO);
    for (size_t i = 0; i < count; i++) {
        struct block_fetcher fetcher = {.policy = CACHE_BYPASS, .reads_ahead = true};
        struct file_index *index;
        int rc = store_file_index(run[i].file, &index);

        for (size_t j = 0; rc == 0 && j < index->block_count; j++) {
            struct block *block;

            rc = store_file_block(run[i].file, j, &fetcher, &block);
            block_unref(block);
        }
        buf_release(&fetcher.ahead);
        run[i].file->is_damaged = rc == -EIO;
    }
    error_raise(&first);
}

/* The caller has claimed the region. Returns 1 if the shelf went away meanwhile. */
static int compact_run(struct local *local, const struct place *place, struct run run)
{
    struct rewrite rewrite = {*place, run.first, run.count};
    int rc = rewrite_run(local, &rewrite);

    if (rc == -EIO)
        mark_damaged(place->shelf->sources + run.first, run.count);
    if (rc == 0 && !rewrite.was_abandoned)
        rc = rewrite_commit(local, &rewrite, 1);
    rewrite_release(&rewrite);
    return rc < 0 ? rc : rewrite.was_abandoned;
}

static bool is_settled(const struct place *place)
{
    const struct shelf *shelf = place->shelf;

    for (size_t i = shelf->memstore_count; i < shelf->count; i++) {
        const struct store_file *file = shelf->sources[i].file;

        if (file->is_resident != (place->family->in_memory != 0) && !file->is_damaged)
            return false;
    }
    return true;
}

static int settle_shelf(const struct place *place)
{
    const struct shelf *shelf = place->shelf;
    int rc = 0;

    for (size_t i = shelf->memstore_count; i < shelf->count && rc == 0; i++) {
        rc = store_file_set_resident(shelf->sources[i].file, place->family->in_memory);
        if (rc == -EIO)
            mark_damaged(&shelf->sources[i], 1);
    }
    return rc;
}

int settle_residency(const struct table *table)
{
    int rc = 0;

    for (size_t i = 0; i < table->region_count; i++) {
        for (size_t j = 0; j < table->schema->family_count && rc == 0; j++) {
            struct place place = place_in((struct table *)table, i, j);

            rc = settle_shelf(&place);
        }
    }
    return rc;
}

struct job {
    enum {
        JOB_NONE,
        JOB_SPLIT,
        JOB_SETTLE,
        JOB_COMPACT
    } kind;
    size_t urgency;
    struct place place;
    struct run run;
};

static struct job job_for(const struct catalog *catalog, const struct place *place, int64_t now_ms,
                          int64_t *due_ms)
{
    struct tuning tuning = catalog_tuning(catalog, place->table);
    int64_t retry_ms = place->table->life->compaction_retry_ms;

    if (place->table->schema->is_snapshot)
        return (struct job){JOB_NONE};
    if (retry_ms > now_ms) {
        *due_ms = MIN(*due_ms, retry_ms);
        return (struct job){JOB_NONE};
    }
    if (place->family_at == 0 && split_is_due(place->region, &tuning))
        return (struct job){JOB_SPLIT, SIZE_MAX, *place};
    if (!is_settled(place))
        return (struct job){JOB_SETTLE, SIZE_MAX, *place};

    struct run run = policy_choose(place, &tuning, table_clock(place->table, now_ms), due_ms);
    return (struct job){run.count ? JOB_COMPACT : JOB_NONE, shelf_file_count(place->shelf), *place,
                        run};
}

static bool is_claimed(struct scheduler *scheduler, const struct region_life *region)
{
    const struct claim *claim = &region->claims[CLAIM_COMPACT];

    pthread_mutex_lock(&scheduler->lock);
    bool is_busy = claim->is_taken || claim->waiters > 0;
    pthread_mutex_unlock(&scheduler->lock);
    return is_busy;
}

/* The caller gets a reference to the job's table. */
static struct job most_urgent_job(struct local *local, int64_t *due_ms)
{
    struct catalog *catalog = local_catalog(local);
    int64_t now_ms = local_clock(local);
    struct job best = {JOB_NONE};

    for (struct place at = {0}; catalog_next_shelf(catalog, &at);) {
        struct job job = job_for(catalog, &at, now_ms, due_ms);

        if (job.kind != JOB_NONE && job.urgency > best.urgency &&
            !is_claimed(&local->scheduler, at.region->life))
            best = job;
    }
    if (best.kind != JOB_NONE)
        table_ref(best.place.table);
    catalog_unref(catalog);
    return best;
}

static int do_job(struct local *local, const struct job *job)
{
    switch (job->kind) {
    case JOB_SPLIT:
        return split_in_middle(local, job->place.table, job->place.region_at);
    case JOB_SETTLE:
        return settle_shelf(&job->place);
    default:
        return compact_run(local, &job->place, job->run);
    }
}

int compact_step(struct local *local, int64_t *due_ms)
{
    struct job job = most_urgent_job(local, due_ms);
    int rc = 0;

    if (job.kind == JOB_NONE)
        return 0;

    struct table *table = job.place.table;
    if (claim_try(&local->scheduler, job.place.region->life, CLAIM_COMPACT)) {
        rc = do_job(local, &job);
        claim_release(&local->scheduler, job.place.region->life, CLAIM_COMPACT);
    }
    /* The other tables get their turn meanwhile. */
    if (rc < 0) {
        table->life->compaction_retry_ms = local_clock(local) + TABLE_RETRY_MS;
        error_prefix("table %s", table->schema->name);
    }
    table_unref(table);
    return rc < 0 ? rc : 1;
}

/* Returns 1 if the region went away meanwhile. */
static int compact_region(struct region_walk *walk, run_chooser *choose, const void *arg)
{
    int64_t now_ms = table_clock(walk->table, local_clock(walk->local));
    int rc = 0;

    for (size_t i = 0; i < walk->table->schema->family_count && rc == 0; i++) {
        struct place place = place_in(walk->table, walk->region_at, i);
        struct run run = choose(&place, now_ms, arg);

        if (run.count)
            rc = compact_run(walk->local, &place, run);
    }
    return rc;
}

int compact_table(struct local *local, uint64_t table, run_chooser *choose, const void *arg)
{
    struct region_walk walk = {local, table, CLAIM_COMPACT};
    int rc;

    while ((rc = region_walk_next(&walk)) > 0) {
        struct region_life *life = region_walk_region(&walk)->life;

        rc = compact_region(&walk, choose, arg);
        claim_release(&local->scheduler, life, CLAIM_COMPACT);
        if (rc > 0) {
            walk.is_done = false;
            rc = buf_set(&walk.key, life->keys.start);
        }
        if (rc < 0)
            break;
    }
    region_walk_release(&walk);
    return rc;
}
