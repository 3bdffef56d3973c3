/*
 * The catalog is the shape of the whole store: tables, their regions, and the sources of each.
 *
 * It is a persistent tree. A published catalog never changes; an edit copies the path to what it
 * changes and shares the rest. So a reader takes one reference and holds still everything it
 * could need, and flushes and compactions never have to ask who is reading.
 */
#pragma once

#include "engine/local/catalog/table.h"

struct catalog {
    refcount refs;
    struct settings stored;   /* as in the manifest */
    struct settings settings; /* in force: those, and what was given for this mount */
    uint64_t last_id;         /* tables and families share one series */
    uint64_t store_id;        /* tells this store, and its backups, from others */
    uint64_t backup_mark;     /* in a backup, see care/backup.c; else 0 */
    struct table **tables;    /* by id */
    size_t table_count;
    size_t table_capacity;
};

/* These return NULL if memory ran out. */
struct catalog *catalog_new(void);
struct catalog *catalog_copy(const struct catalog *catalog);
struct catalog *catalog_ref(struct catalog *catalog);
void catalog_unref(struct catalog *catalog); /* NULL is fine */

/* NULL if there is none. */
struct table *catalog_find_id(const struct catalog *catalog, uint64_t id);
struct table *catalog_find_name(const struct catalog *catalog, uint64_t parent, struct slice name);

static inline int fail_table_gone(void)
{
    return fail(ENOENT, "the table no longer exists");
}

static inline struct tuning catalog_tuning(const struct catalog *catalog, const struct table *table)
{
    return tuning_resolve(&table->schema->tuning, &catalog->settings.tuning);
}

/* One shelf, and the way to it. It is good while its catalog is held. */
struct place {
    struct table *table;
    struct region *region;
    const struct family *family;
    struct shelf *shelf;
    size_t table_at, region_at, family_at;
};

struct place place_in(struct table *table, size_t region_at, size_t family_at);

/* Visits every shelf: `for (struct place at = {0}; catalog_next_shelf(catalog, &at);)`. */
bool catalog_next_shelf(const struct catalog *catalog, struct place *place);

/* The lowest sequence that only a memstore holds, or UINT64_MAX. */
uint64_t catalog_first_unflushed(const struct catalog *catalog);

/* Its store files, each once, by number. Free the array; the files are the catalog's. */
struct store_file **catalog_files(const struct catalog *catalog, size_t *count);

/* For catalogs that are not published yet. */

/* Adds or replaces a table, taking over the caller's reference. */
int catalog_put(struct catalog *catalog, struct table *table);

/* Removes a table and those that belong to it. */
void catalog_remove(struct catalog *catalog, uint64_t id);

/* The table, copied first if another catalog shares it. */
int catalog_edit_table(struct catalog *catalog, uint64_t id, struct table **table);

/*
 * The shelf that `place`, from an earlier catalog, has become. Returns 1, or 0 if the table, region
 * or family is gone.
 */
int catalog_edit_shelf(struct catalog *catalog, const struct place *place, struct shelf **shelf);
