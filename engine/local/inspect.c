#include "engine/local/inspect.h"

#include "engine/base/bisect.h"
#include "engine/local/write/write.h"

static void add_usage(struct family_usage *usage, const struct family_store *family_store)
{
    usage->memstore_bytes += family_store_memory(family_store);
    usage->has_deadlines |= family_store_has_deadlines(family_store);
    for_each_file(source, family_store) {
        const struct file_summary *summary = &source->file->summary;

        usage->files++;
        usage->files_without_bloom += summary->bloom == BLOOM_NONE;
        usage->bytes += source->bytes;
        usage->entries += source_share_of(source, summary->contents.entries);
        usage->columns += source_share_of(source, summary->columns);
        usage->row_key_bytes += source_share_of(source, summary->row_key_bytes);
        usage->value_bytes += source_share_of(source, summary->value_bytes);
        usage->widest_row_bytes = MAX(usage->widest_row_bytes, summary->widest_row_bytes);
    }
}

static int describe_region(const struct region *region, struct arena *arena,
                           struct region_info *info)
{
    *info = (struct region_info){
        .rows = region->runtime->rows,
        .reads = region->runtime->reads,
        .writes = region->runtime->writes,
        .families = arena_alloc(arena, region->family_count * sizeof(*info->families)),
    };
    if (!info->families || arena_keep(arena, &info->rows.start) < 0 ||
        arena_keep(arena, &info->rows.stop) < 0)
        return -ENOMEM;

    for (size_t i = 0; i < region->family_count; i++) {
        info->families[i] = (struct family_usage){0};
        add_usage(&info->families[i], &region->family_stores[i]);
        add_usage(&info->total, &region->family_stores[i]);
    }
    return 0;
}

static int describe_regions(const struct table *table, size_t first, size_t count,
                            struct region_list *list)
{
    list->schema = schema_ref(table->schema);
    list->items = arena_alloc(&list->arena, count * sizeof(*list->items));

    int rc = list->items ? 0 : -ENOMEM;
    for (size_t i = 0; rc == 0 && i < count; i++)
        rc = describe_region(table->regions[first + i], &list->arena, &list->items[list->count++]);
    return rc;
}

int local_regions(struct store *store, uint64_t table, struct region_list *list)
{
    struct table *current;
    int rc = local_table(local_of(store), table, &current);

    if (rc < 0)
        return rc;
    rc = describe_regions(current, 0, current->region_count, list);
    table_unref(current);
    return rc;
}

int local_regions_through(struct store *store, uint64_t table, struct slice row, size_t count,
                          struct region_list *list)
{
    struct table *current;
    size_t end;
    int rc = local_table(local_of(store), table, &current);

    if (rc < 0)
        return rc;
    bisect(end, 1, current->region_count,
           slice_compare(current->regions[end]->runtime->rows.start, row) <= 0);
    count = MIN(count, end);
    rc = describe_regions(current, end - count, count, list);
    table_unref(current);
    return rc;
}

static void add_gauges(struct stats *stats, struct table *table)
{
    stats->regions += table->region_count;
    for (struct family_place at = {0}; table_next_place(table, &at);) {
        stats->store_files += family_store_file_count(at.family_store);
        stats->store_bytes += family_store_file_bytes(at.family_store);
        stats->memstore_bytes += family_store_memory(at.family_store);
    }
}

static void store_totals(struct local *local, struct stats *stats)
{
    struct log_status log = log_status(&local->log);

    struct lane *lane = lane_enter(&local->catalog_lock);
    struct catalog *catalog = catalog_ref(local->catalog);
    *stats = local->of_dropped_tables;
    lane_leave(lane);

    for (struct table *table = NULL; (table = catalog_next_table(catalog, table));) {
        counters_add_to(&table->runtime->counters, stats);
        if (!table->schema->is_snapshot)
            add_gauges(stats, table);
    }
    catalog_unref(catalog);

    /* These also count what belongs to no table, or to one that never appeared or is gone. */
    stats->log_bytes = log.bytes_written;
    stats->flush_bytes = local->flush_bytes;
    stats->compaction_bytes = local->compaction_bytes;
    stats->manifest_bytes = local->manifest.bytes_written;
    stats->log_syncs = log.syncs;
    stats->log_size = log.bytes;
    stats->cache_bytes = (uint64_t)(local->pool.cache.used + local->pool.cache.pinned);
}

int local_stats(struct store *store, uint64_t table, struct stats *stats)
{
    struct table *current;

    if (table == 0) {
        store_totals(local_of(store), stats);
        pins_measure(local_of(store), 0, stats);
        return 0;
    }

    int rc = local_table(local_of(store), table, &current);
    if (rc < 0)
        return rc;
    counters_add_to(&current->runtime->counters, stats);
    add_gauges(stats, current);
    pins_measure(local_of(store), table, stats);
    table_unref(current);
    return 0;
}

static void find_damage(struct local *local, struct health *health)
{
    struct catalog *catalog = local_catalog(local);

    for (struct family_place at = {0}; catalog_next_place(catalog, &at);) {
        for_each_file(source, at.family_store) {
            if (!source->file->has_failed_read || health->is_damaged)
                continue;
            health->is_damaged = true;
            error_save(&health->reason,
                       fail(EIO, "%s of the table %s cannot be read; unmount, and run rowfs check",
                            file_name_of(FILE_STORE, source->file->summary.number).text,
                            at.table->schema->name));
        }
    }
    catalog_unref(catalog);
}

/* From the least serious to the most, since each replaces the reason. */
void local_health(struct store *store, struct health *health)
{
    struct local *local = local_of(store);

    health->last_backup_ms = local->last_backup_ms;
    health->is_full = !store->traits.read_only && local_check_room(local) == -ENOSPC;
    if (health->is_full)
        error_save(&health->reason, -ENOSPC);
    find_damage(local, health);
    health->is_broken = disk_check(&local->disk) < 0;
    if (health->is_broken)
        error_save(&health->reason, -EROFS);
}
