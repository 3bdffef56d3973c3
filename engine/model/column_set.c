#include "engine/model/column_set.h"

#include <stdlib.h>

#include "engine/base/bisect.h"

static int compare_to(const struct column *column, struct slice family, struct slice qualifier)
{
    int order = slice_compare(column->family, family);

    return order ? order : slice_compare(column->qualifier, qualifier);
}

/* A prefix comes before all that it covers. */
static int compare_columns(const void *left, const void *right)
{
    const struct column *a = *(const struct column *const *)left;
    const struct column *b = *(const struct column *const *)right;
    int order = compare_to(a, b->family, b->qualifier);

    if (order == 0)
        order = (b->match == COLUMN_PREFIX) - (a->match == COLUMN_PREFIX);
    return order ? order : (a > b) - (a < b);
}

struct column_set column_set_of(const struct column *columns, size_t count,
                                const struct column **space)
{
    size_t kept = 0;

    for (size_t i = 0; i < count; i++)
        space[i] = &columns[i];
    if (count > 1)
        qsort(space, count, sizeof(*space), compare_columns);
    for (size_t i = 0; i < count; i++) {
        if (kept == 0 || !column_matches(space[kept - 1], space[i]->family, space[i]->qualifier))
            space[kept++] = space[i];
    }
    return (struct column_set){space, kept};
}

struct column_set column_set_in_family(struct column_set set, struct slice family)
{
    size_t first, end;

    bisect(first, 0, set.count, slice_compare(set.sorted[first]->family, family) < 0);
    bisect(end, first, set.count, slice_equal(set.sorted[end]->family, family));
    return first < end ? (struct column_set){&set.sorted[first], end - first}
                       : (struct column_set){0};
}

const struct column *column_set_search(struct column_set *set, struct slice family,
                                       struct slice qualifier)
{
    size_t after;

    bisect(after, 0, set->count, compare_to(set->sorted[after], family, qualifier) <= 0);
    set->expected = after;
    return after && column_matches(set->sorted[after - 1], family, qualifier)
               ? set->sorted[after - 1]
               : NULL;
}
