/*
 * The engine's shared state, and the two ways to reach it: a reader pins a moment, and whoever
 * changes the catalog makes an edit.
 *
 * Lock order: a table's admin_lock, region claims, edit_lock, write_lock, the log's lock,
 * catalog_lock. The locks of the scheduler, memstores, cache and file pool are leaves.
 */
#pragma once

#include "engine/local/catalog/catalog.h"
#include "engine/local/log/log.h"
#include "engine/local/work/scheduler.h"
#include "engine/local/write/write.h"
#include "engine/store.h"

struct local {
    struct store store;
    char *location;
    bool owns_env;
    struct disk disk;
    struct file_pool pool;
    struct log log;
    struct scheduler scheduler;

    /* Held for the whole of an edit, over the manifest's I/O. Writers never take it. */
    pthread_mutex_t edit_lock;
    uint64_t replay_from; /* as in the manifest on disk */

    /* Held while a batch is applied and logged, but not while it is synced. */
    pthread_mutex_t write_lock;
    pthread_cond_t progress; /* something happened that a stalled writer may be waiting for */
    struct writer writer;
    uint64_t stock_takings;
    _Atomic uint64_t sequence;       /* of the last entry that readers may see */
    _Atomic uint64_t memstore_bytes; /* of the current catalog */
    _Atomic uint64_t log_bytes;      /* written since the store opened */

    /* To replace `catalog` takes edit_lock, write_lock and this; to read it, any one of them. */
    pthread_mutex_t catalog_lock;
    struct catalog *catalog;
    struct stats of_dropped_tables;

    _Atomic int64_t clock_ms;
    _Atomic int64_t log_attested_ms;
};

static inline struct local *local_of(struct store *store)
{
    return container_of(store, struct local, store);
}

/* The wall clock, or if that was set back, the furthest it has been. */
int64_t local_clock(struct local *local);
int64_t local_advance_clock(struct local *local, int64_t ms);

struct local_moment {
    struct moment moment;
    struct catalog *catalog;
};

void local_pin(struct local *local, struct local_moment *pinned);

/* A reference to the current catalog. */
struct catalog *local_catalog(struct local *local);

/* A reference to a table as it is now. */
int local_table(struct local *local, uint64_t id, struct table **table);

/* Changes `draft`, a private copy of the catalog. It may return 1 for "nothing to do". */
typedef int catalog_edit(struct local *local, struct catalog *draft, void *arg);

/*
 * Makes the edit durable and then visible, or fails and changes nothing. With no `edit` it just
 * brings the manifest up to date. New store files must have had their names synced.
 */
int local_commit(struct local *local, catalog_edit *edit, void *arg);

/* For an edit that touches only memstores, and so needs no manifest. */
int local_publish(struct local *local, catalog_edit *edit, void *arg);

/* Takes over the caller's reference. For recovery, which has the first catalog. */
void local_install(struct local *local, struct catalog *catalog);

void local_signal_progress(struct local *local);
