/*
 * An entry is one event in the history of a key; log, memstores and store files all hold entries.
 * They are ordered by key and then newest first, by when they were written and not by version.
 * read/history.h turns a history into the versions that are visible.
 */
#pragma once

#include "engine/base/coding.h"
#include "engine/base/error.h"
#include "engine/model/cell.h"

/* Leaves room to count on from the latest time that a clock can give. */
#define CHANGE_TIME_MAX INT64_C(9100000000000000000)

enum entry_kind {
    ENTRY_PUT,            /* no version that was visible when it was written is higher */
    ENTRY_BACKDATED,      /* a put beneath a higher version */
    ENTRY_APPEND,         /* a put of the entry just before, with `value` added; never in files */
    ENTRY_DELETE,         /* of all before it in the column or row; `version` is its time */
    ENTRY_DELETE_VERSION, /* of `version`, and of all below `extra`, which were already gone */

    /*
     * A put whose value is the start of that of the entry just ahead of it in its file; `value` is
     * its size, as a varint. Later puts hide it from all but readers of the past (recent.h).
     */
    ENTRY_PREFIX,
    ENTRY_MARKER, /* `extra` is an enum marker */
};

struct entry {
    struct slice key;
    struct slice value;
    size_t size; /* of the whole value, which for an append is more than `value` */
    uint64_t sequence;
    int64_t history_ms; /* when it was written, while history= needs to know; else 0 */
    int64_t version;
    int64_t extra;       /* a put's mtime in nanoseconds, or the floor of a delete */
    int64_t deadline_ms; /* of a put, or NO_DEADLINE */
    int64_t written_ms;  /* when a put was made, if that is not its version; else 0 */
    bool has_extra;
    enum entry_kind kind;
    const struct memstore_item *item; /* in a memstore: leads to an append's earlier parts */
    int64_t changed_ns; /* only from the log: its batch's change time, or 0 in format 1 */
};

/* The ids of the table and family that an entry belongs to. */
struct family_key {
    uint64_t table;
    uint64_t family;
};

static inline bool entry_is_put(const struct entry *entry)
{
    return entry->kind <= ENTRY_APPEND || entry->kind == ENTRY_PREFIX;
}

/*
 * A column's delete may be dated by the writer. It then hides only the versions up to that date,
 * and those below `extra` were already gone. See write/dated_delete.h.
 */
static inline bool entry_is_dated_delete(const struct entry *entry)
{
    return entry->kind == ENTRY_DELETE && entry->has_extra;
}

static inline enum marker entry_marker(const struct entry *entry)
{
    return (enum marker)entry->extra;
}

/* For an entry that has been read from disk. */
static inline bool entry_has_known_kind(const struct entry *entry)
{
    return entry->kind < ENTRY_MARKER ||
           (entry->kind == ENTRY_MARKER && entry->extra > MARKER_NONE &&
            entry->extra <= MARKER_ERASURE);
}

static inline int fail_stray_prefix(void)
{
    return fail(EIO, "a store file has part of a value without the rest; run rowfs salvage");
}

/* The byte that starts an entry on disk: its kind, and which optional fields follow. */
enum {
    TAG_KIND_MASK = 0x07,
    TAG_HAS_EXTRA = 0x08,
    TAG_HAS_SEQUENCE = 0x10,
    TAG_HAS_DEADLINE = 0x20,
    TAG_HAS_WRITTEN = 0x40,
    TAG_HAS_HISTORY = 0x80,
};

/* `written_ms` and `history_ms` are stored as their distance from the version, usually small. */
static inline int64_t decode_entry_time(struct decoder *in, uint64_t version)
{
    uint64_t ms = version + (uint64_t)unzigzag(decode_varint(in));

    in->failed |= ms > CLOCK_MAX;
    return (int64_t)ms;
}

/* Statistics of a memstore or store file, by which a read can skip it. */
struct entry_stats {
    uint64_t entries;
    uint64_t deletes;     /* of any kind */
    uint64_t row_deletes; /* those on a row's own key */
    uint64_t depth;       /* no column has more puts than this */
    int64_t min_version;  /* of the puts; above `max_version` if there are none */
    int64_t max_version;
    int64_t min_deadline; /* of the puts that have one; both NO_DEADLINE if none does */
    int64_t max_deadline;
};

#define NO_ENTRIES ((struct entry_stats){.min_version = INT64_MAX, .max_version = -1})
