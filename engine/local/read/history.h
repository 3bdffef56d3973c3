/*
 * From a column's history to its versions. Gets, scans, flushes and compactions all go through
 * here, which is why no result depends on when the last two ran.
 *
 * Deletes of a column or row divide its history into generations. Only the newest is visible,
 * unless the reader sees past deletes that keep_deleted still keeps. Within a generation the
 * versions are the highest that the retention allows, less those deleted singly; such a delete also
 * records which versions were already gone, so none of those moves up into the gap.
 *
 * Dated deletes come in any order of time. One that the reader does not see past hides the
 * generation behind it, but of still older generations only the versions up to its date.
 *
 * Markers are passed over, except that a version's marker erases it from the generations behind. An
 * erased version still takes up its place in the retention.
 *
 * No version has a later deadline than a higher one (write/deadlines.h), so the first that has
 * expired ends the generation's versions.
 *
 * Most puts are higher than all before them, so they can be handed on as they are met, uncopied.
 * Only backdated ones are set aside until their turn, and a large value among them is read again
 * then.
 */
#pragma once

#include "engine/base/arena.h"
#include "engine/local/common/iterator.h"
#include "engine/local/read/version_tree.h"
#include "engine/model/schema.h"

struct read_rule {
    struct retention retention;
    int64_t expired_before; /* versions below this */
    int64_t sees_past_from; /* deletes made at this time or later; FOREVER for none */
    int64_t now_ms;         /* by which deadlines pass */
    int64_t as_of_ms;       /* entries with a later `history_ms` are passed over; usually FOREVER */
};

/* `deleted_from` is FOREVER, or the time from which the reader wants deletes ignored. */
struct read_rule read_rule_of(const struct retention *retention, int64_t now_ms,
                              int64_t deleted_from);

/* An expiry counts as a delete at the deadline, so a reader that sees past that still finds it. */
static inline bool read_rule_expires(const struct read_rule *rule, const struct entry *put)
{
    return deadline_has_passed(put->deadline_ms, rule->now_ms) &&
           put->deadline_ms < rule->sees_past_from;
}

/* Whether a column's first entry is its highest visible version, if its row has no deletes. */
static inline bool read_rule_shows_first(const struct read_rule *rule, const struct entry *entry)
{
    return entry->kind == ENTRY_PUT && entry->history_ms <= rule->as_of_ms &&
           entry->version >= rule->expired_before && !read_rule_expires(rule, entry);
}

/*
 * The rule for reading a table as it was at `as_of_ms`, or FOREVER. Since entries are in the order
 * of writing, that is the ordinary walk without the first few, and with the clock set back.
 */
struct read_rule read_rule_as_of(const struct retention *retention, int64_t now_ms,
                                 int64_t deleted_from, int64_t as_of_ms);

/*
 * A row's deletes, newest first, up to the first that the reader does not ignore. Zeroed is none.
 */
struct row_deletes {
    struct row_delete {
        uint64_t sequence;
        int64_t time_ms;
    } * seen_past, final; /* `final.sequence` is 0 if there is no such delete */
    size_t count;
    size_t capacity;
};

/* Adds those that `source` is at, which are older than any so far. It may stop among them. */
int row_deletes_gather(struct row_deletes *deletes, const struct read_rule *rule,
                       struct iterator *source, struct slice row_key);

static inline void row_deletes_clear(struct row_deletes *deletes)
{
    deletes->count = 0;
    deletes->final.sequence = 0;
}

/* Copies of entries, each version once. Zeroed is empty. */
struct version_set {
    struct version_tree tree;
    struct entry *entries; /* by slot */
    size_t capacity;
    struct arena values;
};

static inline size_t version_set_count(const struct version_set *set)
{
    return version_tree_count(&set->tree);
}

/* The entry that has `rank` higher versions. It must exist. */
static inline const struct entry *version_set_at(const struct version_set *set, size_t rank)
{
    return &set->entries[version_tree_at(&set->tree, rank)];
}

/* Removes the highest, which lasts until the next add. */
const struct entry *version_set_take(struct version_set *set);

/* Does nothing if the version is there already. The copy's key is `key`, which is not copied. */
int version_set_add(struct version_set *set, const struct entry *entry, struct slice key);
void version_set_clear(struct version_set *set);
void version_set_release(struct version_set *set);

/* Zeroed is empty. */
struct marker_list {
    struct entry *entries;
    size_t count, capacity;
};

/* Set `source`, `rule` and `row`, and zero the rest; it can then read column after column. */
struct history_walk {
    struct iterator *source;
    const struct read_rule *rule;
    const struct row_deletes *row;
    struct buf key;
    size_t row_deletes_passed;
    int64_t dated_floor; /* dated deletes hide the versions below this in all generations to come */
    bool must_advance;   /* the source is at an entry that has been dealt with */

    int64_t generation;          /* 0 for the newest */
    struct version_set erased;   /* markers, each with its generation in `extra` */
    struct marker_list *markers; /* if set, the markers that are passed are added to it */

    uint64_t steps;     /* entries passed over without yielding a version */
    uint64_t max_steps; /* if not 0, a walk pauses with E2BIG once `steps` exceeds it */

    /* Of the current generation. */
    int64_t rank;    /* how many versions were handed out */
    int64_t ceiling; /* the next can be no higher */
    int64_t floor;   /* versions below this are gone */
    int64_t expired; /* the version whose deadline ended the versions, or -1 */
    uint64_t expired_sequence;
    struct version_set backdated;
    union source_iterator *rereader; /* at the last entry that was read by its position */
    struct version_set deleted;      /* its ENTRY_DELETE_VERSIONs */
};

/* Starts on the column that the source is at. */
int history_walk_start(struct history_walk *history);

/* The generation's next version, from the highest: 1, or 0 at its end. Good until the next call. */
int history_next(struct history_walk *history, const struct entry **version);

/* Whether a later marker has erased this version of the current generation. */
bool history_is_erased(const struct history_walk *history, int64_t version);

/*
 * For a copy of the entry that the source is at. The first replaces a large value with `*position`,
 * and the second then reads it again: 1 with an entry that is good until the next call.
 */
void history_defer_value(struct history_walk *history, struct entry *copy,
                         struct entry_position *position);
int history_fetch_value(struct history_walk *history, const struct entry *copy,
                        const struct entry **whole);

static inline int history_step(struct history_walk *history)
{
    return ++history->steps > history->max_steps && history->max_steps ? -E2BIG : 0;
}

/*
 * Returns, as history_next() would, a later version that a version map has found at `position`,
 * with `rank` versions above it. The walk can go on from there.
 */
int history_jump_to(struct history_walk *history, struct entry_position position, size_t rank,
                    const struct entry **version);

/*
 * Whether the entry that the source is at, the first of its column, is also the first that
 * history_next() would give. It nearly always is, and this tells without reading further.
 */
static inline bool history_starts_plainly(const struct history_walk *history)
{
    return read_rule_shows_first(history->rule, &history->source->entry) &&
           history->row->count == 0 && history->row->final.sequence == 0;
}

/* Then takes that entry as the only one wanted: all that may follow is history_skip_column(). */
static inline int history_take_first(struct history_walk *history)
{
    history->must_advance = true;
    history->rank = 1;
    return buf_set(&history->key, history->source->entry.key);
}

enum boundary {
    BOUNDARY_END, /* of the column */
    BOUNDARY_ROW_DELETE,
    BOUNDARY_COLUMN_DELETE, /* the source is at it */
};

/* Reads the rest of the generation, and returns what ends it. */
int history_finish_generation(struct history_walk *history);

/* Goes on to the generation behind `boundary`, if the rule sees past it. */
bool history_cross(struct history_walk *history, enum boundary boundary);

/* Leaves the source at the next key. */
int history_skip_column(struct history_walk *history);

void history_walk_end(struct history_walk *history);
