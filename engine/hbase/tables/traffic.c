#include "engine/hbase/tables/traffic.h"

void traffic_count(struct traffic *traffic, struct slice row, uint64_t reads, uint64_t writes)
{
    size_t low = 0;

    if (traffic->count == 0)
        return;
    for (size_t high = traffic->count; high - low > 1;) {
        size_t middle = low + (high - low) / 2;

        if (slice_compare(traffic->regions[middle].start, row) <= 0)
            low = middle;
        else
            high = middle;
    }
    traffic->regions[low].reads += reads;
    traffic->regions[low].writes += writes;
}

int traffic_reconcile(struct traffic *traffic, struct region_list *list)
{
    struct traffic fresh = {.count = list->count};

    fresh.regions = arena_alloc(&fresh.arena, fresh.count * sizeof(*fresh.regions));

    int rc = fresh.regions ? 0 : -ENOMEM;
    for (size_t i = 0; i < fresh.count && rc == 0; i++) {
        fresh.regions[i] = (struct region_traffic){list->items[i].rows.start};
        rc = arena_keep(&fresh.arena, &fresh.regions[i].start);
    }
    if (rc < 0) {
        traffic_release(&fresh);
        return rc;
    }

    for (size_t i = 0; i < traffic->count; i++) {
        const struct region_traffic *old = &traffic->regions[i];

        traffic_count(&fresh, old->start, old->reads, old->writes);
    }
    for (size_t i = 0; i < fresh.count; i++) {
        list->items[i].reads = fresh.regions[i].reads;
        list->items[i].writes = fresh.regions[i].writes;
    }
    traffic_release(traffic);
    *traffic = fresh;
    return 0;
}

void traffic_release(struct traffic *traffic)
{
    arena_release(&traffic->arena);
    *traffic = (struct traffic){0};
}
