/* A table is a schema and a sorted list of regions that together cover every row. */
#pragma once

#include "engine/local/catalog/region.h"

/* What lasts through all the copies of one table, until it is dropped. */
struct table_life {
    refcount refs;
    struct counters counters;
    pthread_mutex_t admin_lock;          /* one change of schema, snapshot or the like at a time */
    _Atomic int64_t clock_held_at_ms;    /* else FOREVER: nothing expires meanwhile */
    _Atomic int64_t compaction_retry_ms; /* after a failure, not before this */

    /* Guarded by the write lock. */
    bool is_quiet; /* writers must wait */
    int64_t stall_reported_ms;
    struct buf last_row, lowest_row, highest_row; /* of the puts so far */
};

/* Never changes once it is in a published catalog. */
struct table {
    refcount refs;
    const struct schema *schema;
    struct table_life *life;
    struct region **regions;
    size_t region_count;
    size_t region_capacity;
};

/* With no regions yet, and `life` or if NULL a new one. These return NULL if memory ran out. */
struct table *table_new(const struct schema *schema, struct table_life *life);
struct table *table_copy(const struct table *table);
struct table *table_ref(struct table *table);
void table_unref(struct table *table); /* NULL is fine */

/* The region that holds `key`; see key.h. */
size_t table_find_region(const struct table *table, struct slice key);

/* The region's place, or -1 if it has since been split, merged or truncated. */
ssize_t table_region_index(const struct table *table, const struct region_life *life);

/* The family's place, or -1 if it has since been dropped, truncated or restored. */
int table_family_index(const struct table *table, uint64_t family_id);

/* The time by which its cells expire, when the store's clock says `now_ms`. */
int64_t table_clock(const struct table *table, int64_t now_ms);

/* For tables that are not published yet. */

/* Inserts `region` at `at`, taking over the caller's reference. NULL counts as ENOMEM. */
int table_insert_region(struct table *table, size_t at, struct region *region);
void table_remove_region(struct table *table, size_t at);

/* Adds the empty regions that the schema's `splits` or `salt` ask for. */
int table_presplit(struct table *table);

/* The region, copied first if another table shares it. NULL if memory ran out. */
struct region *table_edit_region(struct table *table, size_t at);

/* Keeps the shelves of the families whose ids are in both schemas. */
int table_set_schema(struct table *table, const struct schema *schema);
