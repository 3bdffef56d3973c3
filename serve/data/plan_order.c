/*
 * As in HBase, a version that a write deletes makes room for that write's higher puts, so they push
 * no older version out. The store applies a batch in order, so such deletes must come first.
 */
#include "serve/data/write_plan.h"

static int compare_columns(const void *left, const void *right)
{
    const struct mutation *a = left;
    const struct mutation *b = right;
    int order = slice_compare(a->row, b->row);

    if (order == 0)
        order = slice_compare(a->family, b->family);
    return order ? order : slice_compare(a->qualifier, b->qualifier);
}

/* Sorts the puts by column, and leaves one for each, with its lowest version. Returns how many. */
static size_t keep_lowest_puts(struct mutation *puts, size_t count)
{
    size_t kept = 0;

    qsort(puts, count, sizeof(*puts), compare_columns);
    for (size_t i = 0; i < count; i++) {
        if (kept && compare_columns(&puts[kept - 1], &puts[i]) == 0)
            puts[kept - 1].version = MIN(puts[kept - 1].version, puts[i].version);
        else
            puts[kept++] = puts[i];
    }
    return kept;
}

static bool makes_room(const struct mutation *change, const struct mutation *lowest, size_t count)
{
    const struct mutation *put = change->kind == MUTATION_DELETE_VERSION
                                     ? bsearch(change, lowest, count, sizeof(*put), compare_columns)
                                     : NULL;

    return put && put->version > change->version;
}

int plan_make_room(struct write_plan *plan, size_t end)
{
    struct mutation *changes = plan->batch.mutations;

    if (plan->put_count == 0 || end == plan->put_count)
        return 0;

    struct mutation *lowest = mem_array(plan->put_count + end, sizeof(*lowest));
    if (!lowest)
        return -ENOMEM;
    memcpy(lowest, changes, plan->put_count * sizeof(*lowest));

    size_t columns = keep_lowest_puts(lowest, plan->put_count);
    struct mutation *later = lowest + columns;
    size_t moved = 0;

    for (size_t i = 0; i < end; i++) {
        if (makes_room(&changes[i], lowest, columns))
            changes[moved++] = changes[i];
        else
            later[i - moved] = changes[i];
    }
    memcpy(changes + moved, later, (end - moved) * sizeof(*later));
    free(lowest);
    return 0;
}
