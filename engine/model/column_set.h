/* Finds a cell's column among many by binary search, so that a wide read takes linear time. */
#pragma once

#include "engine/model/scan.h"

struct column_set {
    const struct column **sorted; /* in the order of a scan, and no two overlap */
    size_t count;
    size_t expected; /* the first that is after the last cell looked up, or `count` */
};

/*
 * Points into `columns`, which may be in any order. Where they overlap it keeps the widest, and of
 * equal ones the first. `space` has room for `count` pointers.
 */
struct column_set column_set_of(const struct column *columns, size_t count,
                                const struct column **space);

struct column_set column_set_in_family(struct column_set set, struct slice family);

/* The column that matches, or NULL. */
const struct column *column_set_search(struct column_set *set, struct slice family,
                                       struct slice qualifier);

/* The same, but it needs no search while the columns are met in order. */
static inline const struct column *column_set_find(struct column_set *set, struct slice family,
                                                   struct slice qualifier)
{
    size_t at = set->expected < set->count ? set->expected : 0;

    if (at == set->count || !column_matches(set->sorted[at], family, qualifier))
        return column_set_search(set, family, qualifier);
    set->expected = at + 1;
    return set->sorted[at];
}
