#include "engine/local/work/flush.h"

#include "engine/local/work/log_upkeep.h"
#include "engine/local/work/region_walk.h"
#include "engine/local/work/rewrite.h"

enum {
    /* Small flushes share one manifest. A round has room for one more region past this. */
    ROUND_SHELVES = 32,
    ROUND_BYTES = 16 * MIB,
    MEMSTORE_AGE_MAX_MS = 3600 * 1000,
};

/* Shelves whose regions this thread has claimed; those of one region are adjacent. */
struct round {
    struct rewrite rewrites[ROUND_SHELVES + FAMILIES_MAX];
    size_t count;
    uint64_t bytes;
};

static bool round_is_full(const struct round *round)
{
    return round->count >= ROUND_SHELVES || round->bytes >= ROUND_BYTES;
}

static bool round_has_region(const struct round *round, size_t end, const struct place *place)
{
    return end > 0 && round->rewrites[end - 1].place.region->life == place->region->life;
}

static void round_add(struct round *round, const struct place *place)
{
    table_ref(place->table);
    round->rewrites[round->count++] = (struct rewrite){*place};
    round->bytes += shelf_memory(place->shelf);
}

/* Points the rewrite at the frozen memstores of its shelf as that is now. */
static void aim_at_frozen(struct local *local, struct rewrite *rewrite)
{
    struct place *place = &rewrite->place;
    struct table *table;

    rewrite->was_abandoned = true;
    if (local_table(local, place->table->schema->id, &table) < 0)
        return;

    ssize_t region_at = table_region_index(table, place->region->life);
    int family_at = table_family_index(table, place->family->id);
    if (region_at < 0 || family_at < 0) {
        table_unref(table);
        return;
    }
    table_unref(place->table);
    *place = place_in(table, (size_t)region_at, (size_t)family_at);
    rewrite->first = 1;
    rewrite->count = place->shelf->memstore_count - 1;
    rewrite->was_abandoned = rewrite->count == 0;
}

static int freeze(struct local *local, struct catalog *draft, void *arg)
{
    const struct round *round = arg;
    int rc = 0;

    (void)local;
    for (size_t i = 0; i < round->count && rc >= 0; i++) {
        struct shelf *shelf;

        rc = catalog_edit_shelf(draft, &round->rewrites[i].place, &shelf);
        if (rc > 0 && shelf_active(shelf)->bytes)
            rc = shelf_freeze(shelf);
    }
    return MIN(rc, 0);
}

static int write_out(struct local *local, struct round *round)
{
    int rc = local_publish(local, freeze, round);

    for (size_t i = 0; i < round->count && rc == 0; i++) {
        struct rewrite *rewrite = &round->rewrites[i];

        aim_at_frozen(local, rewrite);
        if (!rewrite->was_abandoned)
            rc = rewrite_run(local, rewrite);
        if (log_lend(&local->log, rc, BORROWER_FLUSH))
            rc = rewrite_run(local, rewrite);
    }
    return rc < 0 ? rc : rewrite_commit(local, round->rewrites, round->count);
}

/* Flushes the round unless `rc` is an error, and empties it. Returns how many shelves had gone. */
static int round_end(struct local *local, struct round *round, int rc)
{
    if (rc >= 0)
        rc = round->count ? write_out(local, round) : 0;
    for (; round->count > 0; round->count--) {
        struct rewrite *rewrite = &round->rewrites[round->count - 1];

        if (rc >= 0)
            rc += rewrite->was_abandoned;
        if (!round_has_region(round, round->count - 1, &rewrite->place))
            claim_release(&local->scheduler, rewrite->place.region->life, CLAIM_FLUSH);
        rewrite_release(rewrite);
        table_unref(rewrite->place.table);
    }
    round->bytes = 0;
    return rc;
}

static const struct memstore *oldest_writes(const struct shelf *shelf)
{
    size_t at = shelf->memstore_count - 1;

    while (at > 0 && shelf->sources[at].memstore->bytes == 0)
        at--;
    return shelf->sources[at].memstore;
}

/* When the shelf should be flushed for its own sake. */
static int64_t due_time(const struct catalog *catalog, const struct place *place)
{
    const struct shelf *shelf = place->shelf;
    const struct memstore *oldest = oldest_writes(shelf);
    int64_t ttl_ms = place->family->retention.ttl_ms;

    /* One that a split froze may wait for the next, rather than make a small file of its own. */
    if (shelf->memstore_count > 2 || memstore_slows_scans(shelf_active(shelf)) ||
        shelf_memory(shelf) >= (uint64_t)catalog_tuning(catalog, place->table).flush_size)
        return 0;
    if (oldest->bytes == 0)
        return FOREVER;

    /* By twice the ttl, half of a steady flow has expired, and its room should come back. */
    return oldest->first_write_ms + MAX(2 * MIN(ttl_ms, MEMSTORE_AGE_MAX_MS / 2), 1000);
}

/* The size from which a shelf is flushed to keep all of them under the budget. */
static uint64_t pressure_threshold(struct local *local, const struct catalog *catalog)
{
    uint64_t largest = 1;

    if (local->memstore_bytes < flush_pressure_bytes(&catalog->settings))
        return UINT64_MAX;
    for (struct place at = {0}; catalog_next_shelf(catalog, &at);)
        largest = MAX(largest, shelf_memory(at.shelf));
    return largest - largest / 4;
}

int flush_step(struct local *local, int64_t *due_ms)
{
    struct catalog *catalog = local_catalog(local);
    uint64_t threshold = pressure_threshold(local, catalog);
    uint64_t pins_log_through = log_pinned_sequence(local, &catalog->settings);
    int64_t now_ms = local_clock(local);
    struct round round = {0};

    for (struct place at = {0}; !round_is_full(&round) && catalog_next_shelf(catalog, &at);) {
        int64_t due = due_time(catalog, &at);

        if (due > now_ms && shelf_memory(at.shelf) < threshold &&
            oldest_writes(at.shelf)->first_sequence > pins_log_through)
            *due_ms = MIN(*due_ms, due);
        else if (round_has_region(&round, round.count, &at) ||
                 claim_try(&local->scheduler, at.region->life, CLAIM_FLUSH))
            round_add(&round, &at);
    }
    catalog_unref(catalog);

    bool has_work = round.count > 0;
    int rc = round_end(local, &round, 0);
    return rc < 0 ? rc : has_work;
}

/* Returns how many shelves went away under it, and so may have left memstores to their heirs. */
static int flush_regions(struct local *local, uint64_t table)
{
    struct region_walk walk = {local, table, CLAIM_FLUSH};
    struct round round = {0};
    int missed = 0;
    int rc;

    while ((rc = region_walk_next(&walk)) > 0) {
        struct region *region = region_walk_region(&walk);
        size_t before = round.count;

        for (size_t i = 0; i < region->shelf_count; i++) {
            struct place place = place_in(walk.table, walk.region_at, i);

            if (shelf_has_unflushed(place.shelf))
                round_add(&round, &place);
        }
        if (round.count == before)
            claim_release(&local->scheduler, region->life, CLAIM_FLUSH);
        rc = round_is_full(&round) ? round_end(local, &round, 0) : 0;
        if (rc < 0)
            break;
        missed += rc;
    }
    rc = round_end(local, &round, rc);
    region_walk_release(&walk);
    return rc < 0 ? rc : missed + rc;
}

int flush_table(struct local *local, uint64_t table)
{
    int rc;

    do
        rc = flush_regions(local, table);
    while (rc > 0);
    return rc;
}

int flush_everything(struct local *local)
{
    uint64_t last_id = 0;
    int rc = 0;

    /* The catalog is not held meanwhile, as that would keep every memstore in memory. */
    while (rc == 0 || rc == -ENOENT) {
        struct catalog *catalog = local_catalog(local);
        uint64_t id = 0;

        for (size_t i = 0; i < catalog->table_count && id <= last_id; i++)
            id = catalog->tables[i]->schema->id;
        catalog_unref(catalog);
        if (id <= last_id)
            return 0;
        rc = flush_table(local, id);
        last_id = id;
    }
    return rc;
}
