#include "serve/data/batch_order.h"

/* If a type or an observer refuses a row's write, its changes are tried singly, in this order. */
enum turn {
    TURN_OTHER,
    TURN_DELETE_NEWEST, /* it means the newest version before the batch */
    TURN_PUT,
    TURN_DELETE,
};

static bool is_type(const struct client_change *change, Pb__Mutation__Type type)
{
    return change->message && change->message->type == type;
}

static enum turn turn_of(const struct client_change *change)
{
    if (!is_type(change, PB__MUTATION__TYPE__DELETE))
        return is_type(change, PB__MUTATION__TYPE__PUT) ? TURN_PUT : TURN_OTHER;
    for (size_t i = 0; i < change->count; i++) {
        const struct wire_cell *cell = &change->cells[i];

        if (cell->type == KEY_TYPE_DELETE_VERSION && cell->timestamp == LATEST_TIMESTAMP)
            return TURN_DELETE_NEWEST;
    }
    return TURN_DELETE;
}

struct placed_change {
    struct client_change change;
    enum turn turn;
    size_t place;
};

/* A get has an empty row here. */
static int compare_placed(const void *left, const void *right)
{
    const struct placed_change *a = left;
    const struct placed_change *b = right;
    int order = slice_compare(a->change.row, b->change.row);

    if (order == 0)
        order = (int)a->turn - (int)b->turn;
    return order ? order : (a->place > b->place) - (a->place < b->place);
}

static int sort_step(struct client_change *changes, size_t *places, size_t count)
{
    struct placed_change *placed = mem_array(count, sizeof(*placed));

    if (!placed)
        return -ENOMEM;
    for (size_t i = 0; i < count; i++)
        placed[i] = (struct placed_change){changes[i], turn_of(&changes[i]), places[i]};
    qsort(placed, count, sizeof(*placed), compare_placed);
    for (size_t i = 0; i < count; i++) {
        changes[i] = placed[i].change;
        places[i] = placed[i].place;
    }
    free(placed);
    return 0;
}

static bool is_delta(const struct client_change *change)
{
    return change->message && client_change_is_delta(change);
}

size_t *batch_order_sort(struct arena *arena, struct client_change *changes, size_t count)
{
    size_t *places = arena_alloc(arena, MAX(count, 1) * sizeof(*places));

    for (size_t i = 0; places && i < count; i++)
        places[i] = i;
    for (size_t first = 0, end; places && first < count; first = end + 1) {
        size_t puts = 0;
        size_t gets = 0;

        for (end = first; end < count && !is_delta(&changes[end]); end++) {
            puts += is_type(&changes[end], PB__MUTATION__TYPE__PUT);
            gets += !changes[end].message;
        }
        if (MAX(puts, gets) < end - first &&
            sort_step(changes + first, places + first, end - first) < 0)
            return NULL;
    }
    return places;
}

size_t batch_order_next_write(const struct client_change *changes, size_t count)
{
    size_t row_start = 0;
    size_t end = 0;
    bool has_delete = false;

    for (; end < count && turn_of(&changes[end]) != TURN_OTHER; end++) {
        if (!slice_equal(changes[end].row, changes[row_start].row)) {
            if (has_delete)
                break;
            row_start = end;
        }
        has_delete |= is_type(&changes[end], PB__MUTATION__TYPE__DELETE);
        if (has_delete && row_start > 0)
            return row_start;
    }
    return end;
}
