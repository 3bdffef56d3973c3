/*
 * The store interface: tables of versioned cells, with gets, ordered scans and atomic batches.
 *
 * Back ends implement it (local/ is the embedded region engine, hbase/ a cluster), and layers wrap
 * one store to make another (layers/). Code above never includes a back end's headers.
 *
 * Every call is thread-safe, returns a negative errno with a message (base/error.h), and calls
 * task_will_block() before it waits. A table that does not exist is ENOENT; what a back end cannot
 * do is EOPNOTSUPP; damaged data is EIO. Reading a family that does not exist finds nothing.
 */
#pragma once

#include "engine/model/batch.h"
#include "engine/model/scan.h"
#include "engine/model/schema.h"
#include "engine/model/stats.h"

enum admin_verb {
    ADMIN_FLUSH,
    ADMIN_COMPACT, /* this and the next: with an argument, only the region that holds that key */
    ADMIN_MAJOR_COMPACT,
    ADMIN_SPLIT,    /* at the argument; without one, every region in its middle */
    ADMIN_HALVE,    /* splits only the region that holds the argument, in its middle */
    ADMIN_MERGE,    /* the two regions that meet at the argument */
    ADMIN_TRUNCATE, /* keeps the schema, the snapshots and the boundaries it was created with */
    ADMIN_SNAPSHOT, /* this and the next two take the snapshot's name */
    ADMIN_RESTORE,
    ADMIN_DROP_SNAPSHOT,
    ADMIN_DROP,          /* with its snapshots */
    ADMIN_DROP_IF_EMPTY, /* ENOTEMPTY if it has rows, snapshots or kept deletes */
    ADMIN_RESET_CLOCK,   /* of the whole store, so with table 0: the wall clock is right */
};

/* A restore first takes a snapshot with this name and a number. */
#define UNDO_SNAPSHOT_PREFIX "before-restore-"

/*
 * A restore also takes ID/NAME, a snapshot of the table with that id. This leaves the name in
 * `argument`, and returns the table whose snapshot it is.
 */
uint64_t restore_source(uint64_t table, struct slice *argument);

/* Changes a private copy of a schema. It must not call the store, and may be run again. */
typedef int schema_edit(struct schema *draft, void *arg);

struct store {
    const struct store_ops *ops;

    /* A layer's next store down, which serves every operation that the layer leaves NULL. */
    struct store *inner;

    /* Fixed when the store opens; a layer copies them from `inner`. */
    struct store_traits {
        bool read_only;
        unsigned capabilities;     /* CAP_* */
        bool stepped;              /* for tests: no background threads; the test runs each step */
        bool counts_other_clients; /* so its figures change while this process is idle */
        int64_t cache_ttl_ms;      /* how long a result may be trusted; FOREVER if only we write */
        const char *location;      /* the data directory's absolute path, or an address */
        uint64_t identity;         /* tells it from other stores; its backups share it */
        const char *spill_directory; /* for temporary files; NULL means TMPDIR */
    } traits;
};

static inline bool store_has(const struct store *store, enum capability capability)
{
    return store->traits.capabilities & capability;
}

static inline const char *spill_directory(const struct store *store)
{
    return store->traits.spill_directory;
}

/* Writes everything out and frees the store, even when it fails. Nothing may still be open. */
int store_close(struct store *store);

/* Tables. The caller owns a reference to each schema it is given. */

/* The tables that belong to `parent`, or with 0 the ordinary ones, in byte order of name. */
int store_tables(struct store *store, uint64_t parent, struct schema_list *list);
int store_find(struct store *store, uint64_t parent, struct slice name,
               const struct schema **schema);
int store_schema(struct store *store, uint64_t table, const struct schema **schema);

/* EEXIST if the name is taken. `table`, if not NULL, receives the new id. */
int store_create(struct store *store, const struct schema *draft, uint64_t *table);

/* Any change of schema, atomically: name, owner, settings, and adding or dropping families. */
int store_alter(struct store *store, uint64_t table, schema_edit *edit, void *arg);

/* Returns when the work is done and durable. */
int store_admin(struct store *store, uint64_t table, enum admin_verb verb, struct slice argument);

struct table_times {
    /*
     * When a write, an expiry or a change of schema last altered what reads return. It never goes
     * back, and moves only once the change is visible: so ask first, and then read.
     */
    int64_t changed_ns;
    int64_t next_expiry_ms; /* nothing expires before this; FOREVER if nothing will */
    bool is_estimate;       /* it may be changing all the time, so `changed_ns` is about now */
};

/* Quick, whatever the table's size. A store that others write to always answers "just now". */
int store_table_times(struct store *store, uint64_t table, struct table_times *times);

/* Reading. */

/*
 * A read view or cursor pins memory and files that later writes replace. Past the store's limits on
 * what is pinned, the oldest are revoked, and their reads fail with EREVOKED.
 */
#define EREVOKED ENOBUFS

/* A read view of one table and its indexes. */
int store_read_view_of(struct store *store, uint64_t table, const struct read_view **read_view);

/*
 * A read view of every table. Once you know which will be read, keep those, each with its indexes,
 * and narrow the view to them. Reading another table then gives EREVOKED if it has since been
 * flushed, compacted or altered.
 */
int store_read_view_begin(struct store *store, const struct read_view **read_view);
int store_read_view_keep(struct store *store, const struct read_view *read_view, uint64_t table);
void store_read_view_narrow(struct store *store, const struct read_view *read_view);

void store_read_view_end(struct store *store, const struct read_view *read_view);

/* As store_schema(), but it also finds a dropped table that `read_view` keeps. That may be NULL. */
int store_schema_for(struct store *store, const struct read_view *read_view, uint64_t table,
                     const struct schema **schema);

/* 1 with a cell whose value lies in `value` and whose keys are the get's own; 0 if none. */
int store_get(struct store *store, const struct get *get, struct cell *cell, struct buf *value);
int store_scan(struct store *store, const struct scan *scan, struct cursor **cursor);

/* Writing. */

/*
 * Applies the batch whole or not at all. Once it returns, every reader sees it and it survives the
 * death of this process. ECANCELED: a condition does not hold. ERANGE: a put at a chosen version
 * would be invisible at once. EINVAL: an unknown family, unless the table has auto_families.
 * Deleting what is not there is no error. A layer may add to the batch, so release it afterwards.
 */
int store_write(struct store *store, struct batch *batch);

/*
 * Adds `step` to an 8-byte counter in one call, where that is better than a read and a conditional
 * write. `put` names the cell, and receives the results. 1 if done; 0 if the caller is to do it.
 */
int store_increment(struct store *store, struct mutation *put, int64_t step, int64_t *sum);

/* Returns once every write so far is on disk. */
int store_sync(struct store *store);

/*
 * Reserves disk space for a later write, or with a negative count returns it. This reports ENOSPC
 * early, and not at close(), whose errors shells ignore. A batch needs the length of its values,
 * twice that of its keys, and STORE_RESERVE_PER_MUTATION for each mutation.
 */
int store_reserve(struct store *store, int64_t bytes);

#define STORE_RESERVE_PER_MUTATION 128

/* Fills a table that becomes visible, whole, only at commit. */
struct loader {
    const struct loader_ops *ops;
};

struct loader_ops {
    /* Cells come in the order of a forward scan, each version once. */
    int (*add)(struct loader *loader, const struct cell *cell);

    /* Both end the loader. `table`, if not NULL, receives the new id. */
    int (*commit)(struct loader *loader, uint64_t *table);
    void (*abandon)(struct loader *loader);
};

/* The draft must have every family, and no salt. */
int store_load(struct store *store, const struct schema *draft, struct loader **loader);

/* A backup of the whole store at one instant, as a byte stream. It pins that instant's files. */
struct backup_image {
    /* Adds at most `size` bytes from `offset` to `out`, and none only at the end. */
    int (*read)(struct backup_image *image, uint64_t offset, size_t size, struct buf *out);

    /* Records that a backup was made of it: durably, if the store can still be written. */
    void (*note_backed_up)(struct backup_image *image);

    void (*close)(struct backup_image *image);
};

int store_backup_image(struct store *store, struct backup_image **image);

/* Settings and measurements. */

void store_settings(struct store *store, struct settings *settings);

/* Applies key=value lines, live and durably: all or none. */
int store_configure(struct store *store, struct slice lines);

int store_regions(struct store *store, uint64_t table, struct region_list *list);

/*
 * At most `count` regions, of which the last holds `row`. It needs CAP_SOLE_WRITER and a table
 * without salt.
 */
int store_regions_through(struct store *store, uint64_t table, struct slice row, size_t count,
                          struct region_list *list);

/* All regions for a report, with the figures that cost more to get, and with the unknown marked. */
int store_measured_regions(struct store *store, uint64_t table, struct region_list *list);

/*
 * Adds, as strings in ascending order, keys that divide `rows` into ranges of about `bytes` on
 * disk. They are stored keys, after the start of `rows` and within its region. There may be none.
 */
int store_split_points(struct store *store, uint64_t table, struct key_range rows, uint64_t bytes,
                       struct buf *split_points);

/* For one table, or with 0 for the whole store. */
int store_stats(struct store *store, uint64_t table, struct stats *stats);
int store_space(struct store *store, struct space *space);

/* It reads no data, so it knows only of damage that other reads have met. */
void store_health(struct store *store, struct health *health);

/* The clock that versions are taken from, in milliseconds since 1970. */
int64_t store_now_ms(struct store *store);

/* For back ends and layers. Each operation implements the function above of the same name. */

/*
 * What `write` returns for a put to a family that the table lacks; store_write() takes over.
 * It is past every errno, so that no failure of a disk or a network is mistaken for it.
 */
#define EUNKNOWN_FAMILY 4096

struct store_ops {
    int (*close)(struct store *store); /* only itself: store_close() goes on to `inner` */

    int (*tables)(struct store *store, uint64_t parent, struct schema_list *list);
    int (*find)(struct store *store, uint64_t parent, struct slice name,
                const struct schema **schema);
    int (*schema)(struct store *store, uint64_t table, const struct schema **schema);
    int (*create)(struct store *store, const struct schema *draft, uint64_t *table);
    int (*alter)(struct store *store, uint64_t table, schema_edit *edit, void *arg);
    int (*admin)(struct store *store, uint64_t table, enum admin_verb verb, struct slice argument);

    int (*read_view_begin)(struct store *store, const struct read_view **read_view);
    void (*read_view_end)(struct store *store, const struct read_view *read_view);
    int (*get)(struct store *store, const struct get *get, struct cell *cell, struct buf *value);
    int (*scan)(struct store *store, const struct scan *scan, struct cursor **cursor);

    int (*write)(struct store *store, struct batch *batch);
    int (*sync)(struct store *store);
    int (*reserve)(struct store *store, int64_t bytes);
    int (*load)(struct store *store, const struct schema *draft, struct loader **loader);

    void (*settings)(struct store *store, struct settings *settings);
    int (*configure)(struct store *store, struct slice lines);
    int (*regions)(struct store *store, uint64_t table, struct region_list *list);
    int (*stats)(struct store *store, uint64_t table, struct stats *stats);
    int (*space)(struct store *store, struct space *space);
    int64_t (*now_ms)(struct store *store);

    /* Only without CAP_SOLE_WRITER. It completes what `regions` listed. */
    int (*measure_regions)(struct store *store, struct region_list *list);

    /* Only without CAP_LOCAL_READS. */
    int (*increment)(struct store *store, struct mutation *put, int64_t step, int64_t *sum);

    /* Only for CAP_SOLE_WRITER, CAP_READ_VIEWS, CAP_SPLIT_POINTS and CAP_BACKUP. */
    int (*table_times)(struct store *store, uint64_t table, struct table_times *times);
    int (*regions_through)(struct store *store, uint64_t table, struct slice row, size_t count,
                           struct region_list *list);
    int (*read_view_keep)(struct store *store, const struct read_view *read_view, uint64_t table);
    void (*read_view_narrow)(struct store *store, const struct read_view *read_view);
    int (*read_view_schema)(struct store *store, const struct read_view *read_view, uint64_t table,
                            const struct schema **schema);
    int (*split_points)(struct store *store, uint64_t table, struct key_range rows, uint64_t bytes,
                        struct buf *split_points);
    int (*backup_image)(struct store *store, struct backup_image **image);

    void (*health)(struct store *store, struct health *health); /* optional */
};
