/* Increments and appends. */
#include "serve/data/write_plan.h"
#include "serve/net/big_endian.h"

static int check_long(struct slice value)
{
    if (value.len != sizeof(int64_t))
        return fail(E_DO_NOT_RETRY, "Field is not a long, it's %zu bytes wide", value.len);
    return 0;
}

static uint64_t long_of(struct slice value)
{
    return decode_big_endian(&(struct decoder){value}, sizeof(int64_t));
}

/* Replaces the delta in `value` with the cell's new value. A sum wraps, as Java's does. */
static int combine(struct arena *arena, bool is_increment, struct slice old, struct slice *value)
{
    size_t len = is_increment ? sizeof(int64_t) : old.len + value->len;
    int rc = is_increment ? check_long(old) : 0;

    if (rc < 0)
        return rc;

    char *combined = arena_alloc(arena, len + 1);
    if (!combined)
        return -ENOMEM;
    if (is_increment)
        store_big_endian(combined, long_of(old) + long_of(*value), len);
    else
        slice_copy(slice_copy(combined, old), *value);
    *value = slice_of(combined, len);
    return 0;
}

/* Turns `cell` from the stored one, if `exists`, into the new one, and adds that to the batch. */
static int apply(struct write_plan *plan, const struct client_change *change,
                 const struct wire_cell *delta, bool exists, struct cell *cell)
{
    bool is_increment = change->message->type == PB__MUTATION__TYPE__INCREMENT;
    struct mutation put = {
        MUTATION_PUT, plan->schema->id,         change->row, delta->family, delta->qualifier,
        delta->value, .skip_if_invisible = true};
    int rc = is_increment ? check_long(delta->value) : 0;

    if (rc == 0 && exists)
        rc = combine(&plan->values, is_increment, cell->value, &put.value);
    if (rc < 0)
        return rc;
    if (exists && cell->version == VERSION_MAX)
        return fail(E_DO_NOT_RETRY,
                    "the cell has the highest possible timestamp; delete that version first");
    if (exists) {
        put.version = MAX(plan->now_ms, cell->version + 1);
        row_note_lead(plan->call->server->row_writers, row_hash(put.table, put.row), put.version,
                      plan->now_ms);
    } else {
        put.version = delta->timestamp == LATEST_TIMESTAMP ? plan->now_ms : delta->timestamp;
    }
    put.deadline_ms = client_change_deadline(change, put.version);

    /* As in HBase, the old cell's TTL is carried over, and starts again. */
    if (exists && cell->deadline_ms && !put.deadline_ms)
        put.deadline_ms = MIN(put.version - cell->version + cell->deadline_ms, DEADLINE_MAX);
    *cell =
        (struct cell){put.row, put.family, put.qualifier, put.value, put.value.len, put.version};
    return plan_add_put(plan, &put);
}

int plan_delta(struct write_plan *plan, struct client_change *change)
{
    const Pb__Mutation *message = change->message;
    bool is_repeat =
        nonce_was_applied(plan->call->server->row_writers, plan->nonce_group, message->nonce);
    int rc = 0;

    for (size_t i = 0; rc == 0 && i < change->count; i++) {
        struct cell cell;
        int found = plan_read_column(plan, &change->cells[i], message->time_range, &cell);

        if (found < 0 || (is_repeat && !found)) {
            rc = found;
            continue;
        }
        if (!is_repeat)
            rc = apply(plan, change, &change->cells[i], found, &cell);
        if (rc == 0 && client_change_wants_result(change))
            rc = array_append(plan->results, plan->result_count, plan->result_capacity, cell);
    }
    return rc;
}
