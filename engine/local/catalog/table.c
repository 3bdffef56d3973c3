#include "engine/local/catalog/table.h"

#include "engine/base/bisect.h"
#include "engine/model/splits.h"

struct table *table_new(const struct schema *schema, struct table_runtime *runtime)
{
    struct table *table = mem_alloc(sizeof(*table));

    if (table && !runtime) {
        runtime = mem_alloc(sizeof(*runtime));
        if (runtime)
            *runtime = (struct table_runtime){.change_time = CHANGE_TIME_INIT,
                                              .admin_lock = PTHREAD_MUTEX_INITIALIZER,
                                              .clock_held_at_ms = FOREVER};
    }
    if (!table || !runtime) {
        free(table);
        return NULL;
    }
    ref_take(&runtime->refs);
    *table = (struct table){.refs = 1, .schema = schema_ref(schema), .runtime = runtime};
    return table;
}

bool table_has_families_of(const struct table *table, const struct schema *schema)
{
    bool is_same = table->schema->family_count == schema->family_count;

    for (size_t i = 0; i < schema->family_count && is_same; i++)
        is_same = table->schema->families[i].id == schema->families[i].id;
    return is_same;
}

struct table *table_with_schema(const struct table *table, const struct schema *schema)
{
    struct table *copy = table_new(schema, table->runtime);
    bool shares_regions = table_has_families_of(table, schema);
    int from[FAMILIES_MAX];

    for (size_t i = 0; i < schema->family_count && !shares_regions; i++)
        from[i] = table_family_index(table, schema->families[i].id);
    for (size_t i = 0; copy && i < table->region_count; i++) {
        struct region *region = shares_regions
                                    ? region_ref(table->regions[i])
                                    : region_copy(table->regions[i], from, schema->family_count);

        if (table_insert_region(copy, i, region) < 0) {
            table_unref(copy);
            return NULL;
        }
    }
    return copy;
}

struct table *table_excerpt(const struct table *table, size_t region_at, int family_at)
{
    const struct region *region = table->regions[region_at];
    struct table *copy = table_new(table->schema, table->runtime);
    size_t family_count = family_at < 0 ? 0 : region->family_count;
    int from[FAMILIES_MAX];

    for (int i = 0; i < (int)family_count; i++)
        from[i] = i == family_at ? i : -1;
    if (!copy || table_insert_region(copy, 0, region_copy(region, from, family_count)) < 0) {
        table_unref(copy);
        return NULL;
    }
    if (family_at >= 0)
        family_store_drop_memstores(&copy->regions[0]->family_stores[family_at]);
    return copy;
}

void table_runtime_unref(struct table_runtime *runtime)
{
    if (!ref_drop(&runtime->refs))
        return;
    buf_release(&runtime->last_row);
    buf_release(&runtime->lowest_row);
    buf_release(&runtime->highest_row);
    free(runtime);
}

struct table *table_ref(struct table *table)
{
    ref_take(&table->refs);
    return table;
}

void table_unref(struct table *table)
{
    if (!table || !ref_drop(&table->refs))
        return;
    for (size_t i = 0; i < table->region_count; i++)
        region_unref(table->regions[i]);
    table_runtime_unref(table->runtime);
    schema_unref(table->schema);
    free(table->regions);
    free(table);
}

size_t table_find_region(const struct table *table, struct slice key)
{
    size_t at;

    bisect(at, 1, table->region_count,
           slice_compare(table->regions[at]->runtime->keys.start, key) <= 0);
    return at - 1;
}

ssize_t table_region_index(const struct table *table, const struct region_runtime *runtime)
{
    size_t at = table_find_region(table, runtime->keys.start);

    return table->regions[at]->runtime == runtime ? (ssize_t)at : -1;
}

int table_family_index(const struct table *table, uint64_t family_id)
{
    for (size_t i = 0; i < table->schema->family_count; i++) {
        if (table->schema->families[i].id == family_id)
            return (int)i;
    }
    return -1;
}

int64_t table_clock(const struct table *table, int64_t now_ms)
{
    int64_t held_at_ms = table->runtime->clock_held_at_ms;

    return MIN(now_ms, table->schema->is_snapshot ? table->schema->created_ms : held_at_ms);
}

int table_insert_region(struct table *table, size_t at, struct region *region)
{
    if (!region ||
        array_insert(table->regions, table->region_count, table->region_capacity, at, region) < 0) {
        region_unref(region);
        return -ENOMEM;
    }
    return 0;
}

void table_remove_region(struct table *table, size_t at)
{
    struct region **regions = table->regions;

    region_unref(regions[at]);
    memmove(regions + at, regions + at + 1, (--table->region_count - at) * sizeof(*regions));
}

int table_presplit(struct table *table)
{
    struct key_range rows = {0};
    struct split_keys splits;
    int rc = split_keys_for(&splits, table->schema);

    if (rc < 0)
        return rc;
    for (size_t i = 0; i <= splits.count && rc == 0; i++) {
        rows = (struct key_range){rows.stop, i < splits.count ? splits.keys[i] : SLICE("")};
        rc = table_insert_region(table, i, region_new(rows, table->schema->family_count));
    }
    split_keys_release(&splits);
    return rc;
}

struct region *table_edit_region(struct table *table, size_t at)
{
    struct region *region = table->regions[at];

    if (region->refs == 1)
        return region;

    struct region *copy = region_copy(region, NULL, region->family_count);
    if (copy) {
        region_unref(region);
        table->regions[at] = copy;
    }
    return copy;
}
