/* The data model: cells, their versions, and the limits on both. */
#pragma once

#include "engine/base/mem.h"
#include "engine/base/slice.h"
#include "engine/base/units.h"

#define KEY_MAX 65535         /* a row key (never empty) or a qualifier */
#define VALUE_MAX (256 * MIB) /* the most that max_value_size can allow */
#define FOREVER INT64_MAX

/* As in HBase, where Long.MAX_VALUE - now is a common version. Adding to one can overflow. */
#define VERSION_MAX INT64_MAX

/* The latest time that a clock can give, in ms. It leaves room to add to. */
#define CLOCK_MAX (INT64_C(1) << 62)

/*
 * A cell TTL is stored as a deadline: the time from which that version is gone, whatever the
 * family's min_versions. No version outlives a higher one, so an expiry never uncovers an older
 * value: a put with a deadline also brings forward those of the versions beneath it, for good.
 * keep_deleted treats an expiry as a delete made at the deadline.
 */
#define NO_DEADLINE 0
#define DEADLINE_MAX CLOCK_MAX

static inline bool deadline_has_passed(int64_t deadline_ms, int64_t now_ms)
{
    return deadline_ms != NO_DEADLINE && deadline_ms <= now_ms;
}

static inline int64_t earlier_deadline(int64_t a_ms, int64_t b_ms)
{
    return a_ms == NO_DEADLINE || deadline_has_passed(b_ms, a_ms) ? b_ms : a_ms;
}

/*
 * A marker records a delete as HBase would store it, for raw scans to show. It changes nothing that
 * is visible: other mutations do that. Only for a reader that sees past deletes, a MARKER_VERSION
 * also erases that version from what was deleted before it and is kept.
 *
 * The numbers are in the format, and in HBase's order.
 */
enum marker {
    MARKER_NONE,
    MARKER_VERSION,
    MARKER_FAMILY_VERSION, /* has no qualifier */
    MARKER_COLUMN,
    MARKER_FAMILY,  /* has no qualifier */
    MARKER_ERASURE, /* erases as a MARKER_VERSION does, and is never shown */
};

static inline bool marker_erases(enum marker marker)
{
    return marker == MARKER_VERSION || marker == MARKER_ERASURE;
}

/* One version of one column of one row. */
struct cell {
    struct slice row;
    struct slice family;
    struct slice qualifier;
    struct slice value; /* may be empty when only sizes were asked for */
    size_t size;        /* of the value, always */
    int64_t version;
    bool has_mtime; /* a tool set a time other than the version */
    int64_t mtime_ns;
    int64_t written_ms;    /* when it was stored, if that is not the version; else 0 */
    int64_t expires_at_ms; /* the earliest time at which it could expire, or FOREVER */
    int64_t deadline_ms;   /* of its own TTL, which a copy must keep; or NO_DEADLINE */
    enum marker marker;    /* only from a raw scan */
};

/* A touch, or another write to a file that is still open, moves the mtime and not the version. */
static inline bool cell_is_idle(const struct cell *cell, int64_t since_ms)
{
    return cell->version < since_ms && !(cell->has_mtime && cell->mtime_ns / NS_PER_MS >= since_ms);
}

/* The versions that a read asks for, of those the family keeps. Zeroed means all. */
struct version_range {
    int64_t since;     /* versions >= since */
    int64_t before;    /* versions < before; 0 is no bound */
    bool sees_deleted; /* ignore deletes made at or after `before`, while keep_deleted holds */

    /*
     * If not 0, the read is of the table as it was at the end of this millisecond. It needs
     * history=, and is ERANGE before history_horizon(). query_rewind() finds the table to ask.
     */
    int64_t as_of_ms;

    /* With `sees_deleted` and no `before`: ignore only the deletes made from this time on. */
    int64_t deleted_from_ms;
};

/* The `before` of a range that ends with this version. */
static inline int64_t version_bound_after(int64_t version)
{
    return version == VERSION_MAX ? 0 : version + 1;
}

static inline bool version_range_is_all(const struct version_range *range)
{
    return !range->since && !range->before && !range->as_of_ms;
}

static inline bool version_range_holds(const struct version_range *range, int64_t version)
{
    return version >= range->since && (range->before == 0 || version < range->before);
}

/* Row keys from `start` up to but not including `stop`. An empty `stop` is no bound. */
struct key_range {
    struct slice start;
    struct slice stop;
};

static inline bool key_range_holds(struct key_range range, struct slice key)
{
    return slice_compare(key, range.start) >= 0 &&
           (range.stop.len == 0 || slice_compare(key, range.stop) < 0);
}

static inline bool key_range_is_empty(struct key_range range)
{
    return !key_range_holds(range, range.start);
}

/* Whether it holds just `start`: it stops at that key followed by a zero byte. */
static inline bool key_range_is_one_key(struct key_range range)
{
    return range.start.len > 0 && range.stop.len == range.start.len + 1 &&
           slice_starts_with(range.stop, range.start) && range.stop.data[range.start.len] == '\0';
}

static inline struct key_range key_range_intersect(struct key_range a, struct key_range b)
{
    if (slice_compare(b.start, a.start) > 0)
        a.start = b.start;
    if (b.stop.len && (a.stop.len == 0 || slice_compare(b.stop, a.stop) < 0))
        a.stop = b.stop;
    return a;
}
