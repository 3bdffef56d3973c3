/* A batch is the only way to write: mutations that apply in order, all or none. */
#pragma once

#include "engine/base/arena.h"
#include "engine/model/capability.h"
#include "engine/model/cell.h"

#define BATCH_BYTES_MAX (256 * MIB)

/* A change cannot be replayed, since the copy is not as its source was. */
#define EOUT_OF_STEP EREMCHG

/* In place of a chosen version. */
#define VERSION_NEXT (-1)   /* the larger of now and the cell's newest version plus 1 */
#define VERSION_NEWEST (-2) /* amend the newest version; VERSION_NEXT if there is none */

enum mutation_kind {
    MUTATION_PUT,
    MUTATION_APPEND, /* the newest value, if any, with `value` added; never backdated */
    MUTATION_DELETE_VERSION,
    MUTATION_DELETE_COLUMN,
    MUTATION_DELETE_FAMILY,
    MUTATION_DELETE_ROW,
    MUTATION_MARKER, /* only for the embedded engine; it counts as a delete, of nothing */
};

/* The results of a put or append, as little-endian bytes. */
struct receipt {
    char version[8];
    char size[8];
    char deadline_ms[8];
};

struct mutation {
    enum mutation_kind kind;
    uint64_t table;
    struct slice row;
    struct slice family;
    struct slice qualifier;
    struct slice value;
    int64_t version; /* a put usually wants VERSION_NEXT: left at 0, it is version 0 */
    bool has_mtime;
    int64_t mtime_ns;
    bool skip_if_invisible; /* drop a put that would be invisible at once, rather than ERANGE */

    /*
     * Only for the embedded engine: a MUTATION_DELETE_VERSION also takes all lower versions, and
     * keep_deleted counts it as made at `version`. Feeds and observers see just the one version, so
     * follow it with a plain delete of each of the others, under a CONDITION_VERSIONS.
     */
    bool is_dated;
    enum marker marker; /* of a MUTATION_MARKER */
    int64_t made_ms;    /* when a delete of a column, family or row counts as made; 0 is now */

    /* On HBase it may take VERSION_NEXT: if an earlier delete would hide it, or to keep a TTL. */
    bool may_renumber;

    /* A move is its copies and then a delete. The store moves what a wrong clock may hide, too. */
    bool is_move_copy;
    bool ends_move;
    bool is_carried; /* a put that the store itself adds for such a hidden version */

    /*
     * When the version expires; see cell.h and CAP_CELL_TTL. With NO_DEADLINE, an append, a put
     * at VERSION_NEWEST and a put that `keeps_deadline` take that of the version which they replace
     * or follow, and any other put has none. FOREVER gives none in every case.
     */
    int64_t deadline_ms;
    bool keeps_deadline;
    bool ends_older; /* without CAP_CELL_TTL, rewrite the older versions to expire with it too */

    /* For the feed's journal and for copies. Only a store with CAP_SOLE_WRITER heeds these. */
    bool is_journal;         /* max_value_size does not apply, and it is as welcome as a delete */
    struct receipt *receipt; /* filled in early, so it may lie in a later mutation's value */
    size_t expected_size;    /* if not 0, an append that gives another size is EOUT_OF_STEP */

    /* Results of a put or append, set by a write that succeeds. */
    int64_t stored_version; /* -1 if skipped */
    size_t stored_size;
    int64_t stored_deadline_ms;
    int64_t stored_written_ms; /* as in struct cell */
};

/*
 * A condition must hold, before any mutation, for the batch to apply. A transaction turns each of
 * its reads into one: if all still hold at commit, the transaction is serializable.
 */
enum condition_kind {
    CONDITION_VALUE,     /* the column's newest value is exactly `value` */
    CONDITION_VERSION,   /* the column's newest version is `number` */
    CONDITION_NO_COLUMN, /* the column has no value */
    CONDITION_ROW_WIDTH, /* the row has exactly `number` columns; 0 means it is absent */
    CONDITION_VERSIONS,  /* embedded only: its versions up to `number` are the list in `value` */
};

struct condition {
    enum condition_kind kind;
    uint64_t table;
    struct slice row;
    struct slice family;
    struct slice qualifier;
    struct slice value;
    int64_t number;

    /* For CONDITION_VALUE and CONDITION_VERSION: the newest version's deadline must also be this,
     * or NO_DEADLINE. */
    bool checks_deadline;
    int64_t deadline_ms;
    int64_t idle_since; /* if not 0, it must also pass cell_is_idle(); see CAP_STORED_MTIME */
};

/* Zeroed is empty. */
struct batch {
    struct mutation *mutations;
    size_t count;
    struct condition *conditions;
    size_t condition_count;

    int64_t reserved; /* bytes from store_reserve() that this write may use; it keeps them */
    bool defer_sync;  /* the caller will call store_sync() itself if durability asks for it */

    /*
     * The capabilities that this write can do without. A store refuses a batch that needs one which
     * it lacks, unless that is waived here.
     *
     * CAP_CROSS_ROW_ATOMICITY: EIO, ETIMEDOUT or EINTR may leave some rows written.
     * CAP_MULTI_COLUMN_CONDITIONS: the conditions need only hold against this process's writes.
     */
    unsigned waived;

    bool is_copy;                         /* of another table, which has checked the types */
    const struct bookmark_move *bookmark; /* may be NULL; see engine/layers/feed/feed.h */

    size_t bytes;
    size_t capacity;
    size_t condition_capacity;
    struct arena arena;
};

/* A batch that borrows the caller's mutations and their bytes. It can be added to all the same. */
static inline struct batch batch_of(struct mutation *mutations, size_t count)
{
    return (struct batch){.mutations = mutations, .count = count};
}

/* Both copy every slice, and refuse with EFBIG to grow past BATCH_BYTES_MAX. */
int batch_add(struct batch *batch, const struct mutation *mutation);
int batch_require(struct batch *batch, const struct condition *condition);

/* Likewise, for a value that the batch already has: it is neither copied nor counted again. */
int batch_require_shared(struct batch *batch, const struct condition *condition);

/* Adds a mutation whose bytes outlive the batch. They are neither copied nor counted. */
int batch_add_borrowed(struct batch *batch, const struct mutation *mutation);

void batch_clear(struct batch *batch);
void batch_release(struct batch *batch);

/* Refuses keys, versions and values past the limits, as every write does. */
int mutation_check(const struct mutation *mutation, int64_t max_value_size);

/* Reads the expires=MS that may end a line of .cells or .batch. */
int deadline_parse_field(struct slice field, int64_t *deadline_ms);

/* The refusal of `expire` by a store that lacks CAP_CELL_TTL. */
int fail_without_cell_ttl(void);

static inline bool mutation_is_delete(const struct mutation *mutation)
{
    return mutation->kind >= MUTATION_DELETE_VERSION;
}

static inline bool mutation_spans_columns(const struct mutation *mutation)
{
    return mutation->kind == MUTATION_DELETE_FAMILY || mutation->kind == MUTATION_DELETE_ROW;
}

/* After a write: false for a marker, and for a put that was skipped. */
static inline bool mutation_may_have_changed(const struct mutation *mutation)
{
    return mutation_is_delete(mutation) ? mutation->kind != MUTATION_MARKER
                                        : mutation->stored_version >= 0;
}
