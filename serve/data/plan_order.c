/* How a write's deletes meet its own puts. */
#include "engine/base/bisect.h"
#include "serve/data/write_plan.h"

/* Equal if the put is in the row, family or column that `other` names. */
static int compare_to(const struct mutation *put, const struct mutation *other)
{
    int order = slice_compare(put->row, other->row);

    if (order || other->kind == MUTATION_DELETE_ROW)
        return order;
    order = slice_compare(put->family, other->family);
    if (order || other->kind == MUTATION_DELETE_FAMILY)
        return order;
    return slice_compare(put->qualifier, other->qualifier);
}

static int compare_puts(const void *left, const void *right)
{
    const struct mutation *a = left;
    const struct mutation *b = right;
    int order = compare_to(a, b);

    return order ? order : (a->version > b->version) - (a->version < b->version);
}

int plan_sort_puts(struct write_plan *plan)
{
    size_t count = plan->put_count;

    if (count == 0)
        return 0;
    plan->sorted_puts = mem_array(count, sizeof(*plan->sorted_puts));
    if (!plan->sorted_puts)
        return -ENOMEM;
    memcpy(plan->sorted_puts, plan->batch.mutations, count * sizeof(*plan->sorted_puts));
    qsort(plan->sorted_puts, count, sizeof(*plan->sorted_puts), compare_puts);
    return 0;
}

struct put_range plan_puts_within(const struct write_plan *plan, const struct mutation *whole)
{
    const struct mutation *puts = plan->sorted_puts;
    size_t first, end;

    bisect(first, 0, plan->put_count, compare_to(&puts[first], whole) < 0);
    bisect(end, first, plan->put_count, compare_to(&puts[end], whole) == 0);
    return first < end ? (struct put_range){&puts[first], end - first} : (struct put_range){0};
}

/*
 * As in HBase, a version that a write deletes makes room for that write's higher puts, so they push
 * no older version out. The store applies a batch in order, so such deletes must come first.
 */
static bool makes_room(const struct write_plan *plan, const struct mutation *change)
{
    if (change->kind != MUTATION_DELETE_VERSION)
        return false;

    struct put_range puts = plan_puts_within(plan, change);
    return puts.count && puts.items[0].version > change->version;
}

int plan_make_room(struct write_plan *plan, size_t end)
{
    struct mutation *changes = plan->batch.mutations;
    size_t moved = 0;

    if (plan->put_count == 0 || end == plan->put_count)
        return 0;

    struct mutation *later = mem_array(end, sizeof(*later));
    if (!later)
        return -ENOMEM;
    for (size_t i = 0; i < end; i++) {
        if (makes_room(plan, &changes[i]))
            changes[moved++] = changes[i];
        else
            later[i - moved] = changes[i];
    }
    memcpy(changes + moved, later, (end - moved) * sizeof(*later));
    free(later);
    return 0;
}
