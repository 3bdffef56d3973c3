#include "engine/local/catalog/catalog.h"

struct catalog *catalog_new(void)
{
    struct catalog *catalog = mem_alloc(sizeof(*catalog));

    if (catalog)
        *catalog = (struct catalog){1, default_settings, default_settings};
    return catalog;
}

struct catalog *catalog_copy(const struct catalog *catalog)
{
    struct catalog *copy = catalog_new();

    if (!copy)
        return NULL;
    copy->stored = catalog->stored;
    copy->settings = catalog->settings;
    copy->last_id = catalog->last_id;
    copy->store_id = catalog->store_id;
    copy->backup_mark = catalog->backup_mark;
    for (size_t i = 0; i < catalog->table_count; i++) {
        if (catalog_put(copy, table_ref(catalog->tables[i])) < 0) {
            catalog_unref(copy);
            return NULL;
        }
    }
    return copy;
}

struct catalog *catalog_ref(struct catalog *catalog)
{
    ref_take(&catalog->refs);
    return catalog;
}

void catalog_unref(struct catalog *catalog)
{
    if (!catalog || !ref_drop(&catalog->refs))
        return;
    for (size_t i = 0; i < catalog->table_count; i++)
        table_unref(catalog->tables[i]);
    free(catalog->tables);
    free(catalog);
}

/* Where the table is, or would go. */
static size_t position_of(const struct catalog *catalog, uint64_t id)
{
    size_t low = 0;
    size_t high = catalog->table_count;

    while (low < high) {
        size_t middle = (low + high) / 2;

        if (catalog->tables[middle]->schema->id < id)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

struct table *catalog_find_id(const struct catalog *catalog, uint64_t id)
{
    size_t at = position_of(catalog, id);

    return at < catalog->table_count && catalog->tables[at]->schema->id == id ? catalog->tables[at]
                                                                              : NULL;
}

struct table *catalog_find_name(const struct catalog *catalog, uint64_t parent, struct slice name)
{
    for (size_t i = 0; i < catalog->table_count; i++) {
        const struct schema *schema = catalog->tables[i]->schema;

        if (schema->parent == parent && slice_is(name, schema->name))
            return catalog->tables[i];
    }
    return NULL;
}

struct place place_in(struct table *table, size_t region_at, size_t family_at)
{
    struct region *region = table->regions[region_at];

    return (struct place){
        .table = table,
        .region = region,
        .family = &table->schema->families[family_at],
        .shelf = &region->shelves[family_at],
        .region_at = region_at,
        .family_at = family_at,
    };
}

bool catalog_next_shelf(const struct catalog *catalog, struct place *place)
{
    size_t region_at = place->region_at;
    size_t family_at = place->family_at + (place->shelf != NULL);

    for (size_t at = place->table_at; at < catalog->table_count; at++) {
        struct table *table = catalog->tables[at];

        for (; region_at < table->region_count; region_at++) {
            if (family_at < table->schema->family_count) {
                *place = place_in(table, region_at, family_at);
                place->table_at = at;
                return true;
            }
            family_at = 0;
        }
        region_at = 0;
    }
    return false;
}

uint64_t catalog_first_unflushed(const struct catalog *catalog)
{
    uint64_t first = UINT64_MAX;

    for (struct place at = {0}; catalog_next_shelf(catalog, &at);) {
        for (size_t i = 0; i < at.shelf->memstore_count; i++) {
            uint64_t sequence = at.shelf->sources[i].memstore->first_sequence;

            first = MIN(first, sequence);
        }
    }
    return first;
}

static int compare_files(const void *a, const void *b)
{
    uint64_t left = (*(struct store_file *const *)a)->summary.number;
    uint64_t right = (*(struct store_file *const *)b)->summary.number;

    return (left > right) - (left < right);
}

struct store_file **catalog_files(const struct catalog *catalog, size_t *count)
{
    size_t listed = 0;

    *count = 0;
    for (struct place at = {0}; catalog_next_shelf(catalog, &at);)
        listed += shelf_file_count(at.shelf);

    struct store_file **files = mem_array(listed, sizeof(*files));
    if (!files)
        return NULL;
    listed = 0;
    for (struct place at = {0}; catalog_next_shelf(catalog, &at);) {
        for (size_t i = at.shelf->memstore_count; i < at.shelf->count; i++)
            files[listed++] = at.shelf->sources[i].file;
    }
    qsort(files, listed, sizeof(*files), compare_files);
    for (size_t i = 0; i < listed; i++) {
        if (*count == 0 || files[*count - 1] != files[i])
            files[(*count)++] = files[i];
    }
    return files;
}

int catalog_put(struct catalog *catalog, struct table *table)
{
    size_t at = position_of(catalog, table->schema->id);
    struct table *old = catalog_find_id(catalog, table->schema->id);

    if (!old) {
        struct table **tables = mem_grow(catalog->tables, &catalog->table_capacity,
                                         catalog->table_count + 1, sizeof(table));
        if (!tables) {
            table_unref(table);
            return -ENOMEM;
        }
        memmove(tables + at + 1, tables + at, (catalog->table_count++ - at) * sizeof(table));
        catalog->tables = tables;
    }
    catalog->tables[at] = table;
    table_unref(old);
    return 0;
}

void catalog_remove(struct catalog *catalog, uint64_t id)
{
    size_t kept = 0;

    for (size_t i = 0; i < catalog->table_count; i++) {
        struct table *table = catalog->tables[i];

        if (table->schema->id == id || table->schema->parent == id)
            table_unref(table);
        else
            catalog->tables[kept++] = table;
    }
    catalog->table_count = kept;
}

int catalog_edit_table(struct catalog *catalog, uint64_t id, struct table **table)
{
    *table = catalog_find_id(catalog, id);
    if (!*table)
        return fail_table_gone();
    if ((*table)->refs == 1)
        return 0;
    *table = table_copy(*table);
    return *table ? catalog_put(catalog, *table) : -ENOMEM;
}

int catalog_edit_shelf(struct catalog *catalog, const struct place *place, struct shelf **shelf)
{
    struct table *table;
    int rc = catalog_edit_table(catalog, place->table->schema->id, &table);

    if (rc < 0)
        return rc == -ENOENT ? 0 : rc;

    ssize_t region_at = table_region_index(table, place->region->life);
    int family_at = table_family_index(table, place->family->id);
    if (region_at < 0 || family_at < 0)
        return 0;

    struct region *region = table_edit_region(table, (size_t)region_at);
    if (!region)
        return -ENOMEM;
    *shelf = &region->shelves[family_at];
    return 1;
}
