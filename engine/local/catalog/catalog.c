#include "engine/local/catalog/catalog.h"

#include "engine/base/bisect.h"

struct catalog *catalog_new(void)
{
    struct catalog *catalog = mem_alloc(sizeof(*catalog));

    if (catalog)
        *catalog = (struct catalog){1, default_settings, default_settings};
    return catalog;
}

struct catalog *catalog_draft(const struct catalog *base)
{
    struct catalog *draft = catalog_new();

    if (!draft)
        return NULL;
    draft->stored = base->stored;
    draft->settings = base->settings;
    draft->last_id = base->last_id;
    draft->store_id = base->store_id;
    draft->backup_mark = base->backup_mark;
    draft->by_id = table_map_copy(base->by_id);
    draft->by_name = table_map_copy(base->by_name);
    draft->table_count = base->table_count;
    draft->base = base;
    return draft;
}

void catalog_seal(struct catalog *draft)
{
    free(draft->changes);
    draft->base = NULL;
    draft->changes = NULL;
    draft->change_count = draft->change_capacity = 0;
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
    table_map_release(&catalog->by_id);
    table_map_release(&catalog->by_name);
    free(catalog->changes);
    free(catalog);
}

static struct table_key id_key(uint64_t id)
{
    return (struct table_key){id};
}

static struct table_key name_key(const struct table *table)
{
    return (struct table_key){table->schema->parent, slice_str(table->schema->name)};
}

struct table *catalog_find_id(const struct catalog *catalog, uint64_t id)
{
    return table_map_find(catalog->by_id, id_key(id));
}

struct table *catalog_find_name(const struct catalog *catalog, uint64_t parent, struct slice name)
{
    return table_map_find(catalog->by_name, (struct table_key){parent, name});
}

struct table *catalog_table_after(const struct catalog *catalog, uint64_t id)
{
    return table_map_after(catalog->by_id, id_key(id));
}

struct table *catalog_next_table(const struct catalog *catalog, const struct table *after)
{
    return catalog_table_after(catalog, after ? after->schema->id : 0);
}

struct table *catalog_next_child(const struct catalog *catalog, uint64_t parent,
                                 const struct table *after)
{
    struct table *next =
        table_map_after(catalog->by_name, after ? name_key(after) : (struct table_key){parent});

    return next && next->schema->parent == parent ? next : NULL;
}

struct family_place place_in(struct table *table, size_t region_at, size_t family_at)
{
    struct region *region = table->regions[region_at];

    return (struct family_place){
        .table = table,
        .region = region,
        .family = &table->schema->families[family_at],
        .family_store = &region->family_stores[family_at],
        .region_at = region_at,
        .family_at = family_at,
    };
}

bool table_find_place(struct table *table, const struct family_place *earlier,
                      struct family_place *place)
{
    ssize_t region_at = table_region_index(table, earlier->region->runtime);
    int family_at = table_family_index(table, earlier->family->id);

    if (region_at < 0 || family_at < 0)
        return false;
    *place = place_in(table, (size_t)region_at, (size_t)family_at);
    return true;
}

bool table_next_place(struct table *table, struct family_place *place)
{
    size_t region_at = place->region_at;
    size_t family_at = place->family_at + (place->family_store != NULL);

    if (family_at == table->schema->family_count) {
        region_at++;
        family_at = 0;
    }
    if (region_at == table->region_count || table->schema->family_count == 0)
        return false;
    *place = place_in(table, region_at, family_at);
    return true;
}

bool catalog_next_place(const struct catalog *catalog, struct family_place *place)
{
    struct table *table = place->table ? place->table : catalog_next_table(catalog, NULL);

    while (table && !table_next_place(table, place)) {
        table = catalog_next_table(catalog, table);
        *place = (struct family_place){0};
    }
    return table != NULL;
}

uint64_t catalog_first_unflushed(const struct catalog *catalog)
{
    uint64_t first = UINT64_MAX;

    for (struct family_place at = {0}; catalog_next_place(catalog, &at);) {
        for (size_t i = 0; i < at.family_store->memstore_count; i++) {
            uint64_t sequence = at.family_store->sources[i].memstore->first_sequence;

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

int file_list_add(struct file_list *list, struct store_file *file)
{
    return array_append(list->items, list->count, list->capacity, file);
}

void file_list_sort(struct file_list *list)
{
    size_t kept = 0;

    if (list->count)
        qsort(list->items, list->count, sizeof(*list->items), compare_files);
    for (size_t i = 0; i < list->count; i++) {
        if (kept == 0 || list->items[kept - 1] != list->items[i])
            list->items[kept++] = list->items[i];
    }
    list->count = kept;
}

struct store_file *file_list_find(const struct file_list *list, uint64_t number)
{
    size_t at;

    bisect(at, 0, list->count, list->items[at]->summary.number < number);
    return at < list->count && list->items[at]->summary.number == number ? list->items[at] : NULL;
}

int catalog_files(const struct catalog *catalog, struct file_list *list)
{
    for (struct family_place at = {0}; catalog_next_place(catalog, &at);) {
        for_each_file(source, at.family_store) {
            if (file_list_add(list, source->file) < 0)
                return -ENOMEM;
        }
    }
    file_list_sort(list);
    return 0;
}

/* Whether a draft still has the table, or lacks it, just as its base does. */
static bool is_unchanged(const struct catalog *catalog, uint64_t id)
{
    return catalog->base && catalog_find_id(catalog->base, id) == catalog_find_id(catalog, id);
}

static int note_change(struct catalog *catalog, uint64_t id)
{
    if (!is_unchanged(catalog, id))
        return 0;

    return array_append(catalog->changes, catalog->change_count, catalog->change_capacity, id);
}

int catalog_put(struct catalog *catalog, struct table *table)
{
    if (!table)
        return -ENOMEM;

    uint64_t id = table->schema->id;
    const struct table *old = catalog_find_id(catalog, id);
    int rc = note_change(catalog, id);

    catalog->table_count += !old;
    if (rc == 0 && old && old->schema != table->schema)
        rc = table_map_remove(&catalog->by_name, name_key(old));
    if (rc == 0)
        rc = table_map_put(&catalog->by_name, name_key(table), table);
    if (rc == 0)
        rc = table_map_put(&catalog->by_id, id_key(id), table);
    table_unref(table);
    return rc;
}

static int remove_one(struct catalog *catalog, const struct table *table)
{
    uint64_t id = table->schema->id;
    int rc = note_change(catalog, id);

    catalog->table_count--;
    if (rc == 0)
        rc = table_map_remove(&catalog->by_name, name_key(table));
    return rc < 0 ? rc : table_map_remove(&catalog->by_id, id_key(id));
}

int catalog_remove(struct catalog *catalog, uint64_t id)
{
    const struct table *table = catalog_find_id(catalog, id);
    int rc = 0;

    for (; table && rc == 0; table = catalog_next_child(catalog, id, NULL))
        rc = remove_one(catalog, table);
    return rc;
}

int catalog_set_schema(struct catalog *catalog, const struct schema *schema)
{
    const struct table *old = catalog_find_id(catalog, schema->id);

    return old ? catalog_put(catalog, table_with_schema(old, schema)) : fail_table_gone();
}

int catalog_edit_table(struct catalog *catalog, uint64_t id, struct table **table)
{
    *table = catalog_find_id(catalog, id);
    if (!*table)
        return fail_table_gone();
    if (!is_unchanged(catalog, id))
        return 0;
    *table = table_with_schema(*table, (*table)->schema);
    return catalog_put(catalog, *table);
}

int catalog_edit_family_store(struct catalog *catalog, const struct family_place *place,
                              struct family_store **family_store)
{
    struct table *table;
    int rc = catalog_edit_table(catalog, place->table->schema->id, &table);

    if (rc < 0)
        return rc == -ENOENT ? 0 : rc;

    struct family_place now;
    if (!table_find_place(table, place, &now))
        return 0;

    struct region *region = table_edit_region(table, now.region_at);
    if (!region)
        return -ENOMEM;
    *family_store = &region->family_stores[now.family_at];
    return 1;
}
