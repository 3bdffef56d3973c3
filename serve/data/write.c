#include "serve/data/write.h"

#include <inttypes.h>

#include "engine/base/units.h"
#include "serve/data/write_plan.h"
#include "serve/tables/table.h"

#define CELL_LIMIT_ATTRIBUTE "hbase.server.keyvalue.maxsize"

enum {
    ATTEMPTS_MAX = 1000 /* against writers in the mount */
};

static bool is_read_only(const struct schema *schema)
{
    const struct hbase_attribute read_only = {.key = SLICE("READONLY")};

    return slice_is_caseless(schema_hbase_value(schema, &read_only), "true");
}

static int check_write(struct rpc_call *call, const struct atomic_write *write)
{
    const Pb__Condition *condition = write->condition;
    bool reads = condition || write->guard_count;
    int rc = reads ? session_permit_schema(call->session, write->schema, R_OK | W_OK) : 0;

    if (rc == 0 && is_read_only(write->schema))
        return fail(E_DO_NOT_RETRY, "region is read only, since %s has READONLY set",
                    write->schema->name);
    for (size_t i = 0; rc == 0 && i < write->count; i++) {
        rc = client_change_check(call, write->schema, &write->changes[i]);
        if (rc == 0 && condition && !slice_equal(write->changes[i].row, pb_slice(condition->row)))
            rc = fail(E_DO_NOT_RETRY, "Action's getRow must match the row of its condition");
    }
    return rc;
}

/* As in HBase, a table's attribute overrides the default, and 0 or less turns the limit off. */
static int64_t cell_limit_of(const struct schema *schema)
{
    struct slice text =
        schema_hbase_value(schema, &(struct hbase_attribute){.key = SLICE(CELL_LIMIT_ATTRIBUTE)});
    int64_t limit;

    if (text.len == 0)
        return 10 * MIB;
    return parse_count(text, &limit) ? limit : 0;
}

int plan_add_put(struct write_plan *plan, const struct mutation *put)
{
    size_t size =
        WIRE_CELL_BYTES_MIN + put->row.len + put->family.len + put->qualifier.len + put->value.len;

    if (plan->cell_bytes_max && size > (uint64_t)plan->cell_bytes_max)
        return fail(E_DO_NOT_RETRY,
                    "Cell with size %zu exceeds limit of %" PRId64
                    " bytes; the table's attribute " CELL_LIMIT_ATTRIBUTE " sets it",
                    size, plan->cell_bytes_max);
    plan->put_count++;
    plan->highest_put = MAX(plan->highest_put, put->version);
    return batch_add_borrowed(&plan->batch, put);
}

static int plan_put(struct write_plan *plan, const struct client_change *change)
{
    uint64_t table = plan->schema->id;
    bool is_ahead =
        row_lead(plan->call->server->row_writers, row_hash(table, change->row)) > plan->put_ms;
    int rc = 0;

    for (size_t i = 0; rc == 0 && i < change->count; i++) {
        const struct wire_cell *cell = &change->cells[i];
        bool is_latest = cell->timestamp == LATEST_TIMESTAMP;
        int64_t timestamp = is_latest ? plan->put_ms : cell->timestamp;
        struct mutation put = {
            MUTATION_PUT,
            table,
            change->row,
            cell->family,
            cell->qualifier,
            cell->value,
            is_latest && is_ahead ? VERSION_NEXT : timestamp,
            .skip_if_invisible = true,
            .deadline_ms = client_change_deadline(change, timestamp),
        };

        rc = plan_add_put(plan, &put);
    }
    return rc;
}

/* To HBase the changes are simultaneous, so a delete also covers the puts that follow it. */
static int plan_changes(struct write_plan *plan, struct atomic_write *write)
{
    bool has_deletes = false;
    int rc = 0;

    for (size_t i = 0; rc == 0 && i < write->count; i++) {
        if (client_change_is_delta(&write->changes[i]))
            rc = plan_delta(plan, &write->changes[i]);
        else if (write->changes[i].message->type == PB__MUTATION__TYPE__PUT)
            rc = plan_put(plan, &write->changes[i]);
        else
            has_deletes = true;
    }
    if (rc < 0 || !has_deletes)
        return rc;

    rc = plan_sort_puts(plan);
    for (size_t i = 0; rc == 0 && i < write->count; i++) {
        if (write->changes[i].message->type == PB__MUTATION__TYPE__DELETE)
            rc = plan_version_deletes(plan, &write->changes[i]);
    }

    size_t version_deletes_end = plan->batch.count;
    for (size_t i = 0; rc == 0 && i < write->count; i++) {
        if (write->changes[i].message->type == PB__MUTATION__TYPE__DELETE)
            rc = plan_range_deletes(plan, &write->changes[i]);
    }
    return rc < 0 ? rc : plan_make_room(plan, version_deletes_end);
}

/* In the order of a scan. */
static int compare_cells(const void *left, const void *right)
{
    const struct cell *a = left;
    const struct cell *b = right;
    int order = slice_compare(a->family, b->family);

    if (order == 0)
        order = slice_compare(a->qualifier, b->qualifier);
    return order ? order : (a->version < b->version) - (a->version > b->version);
}

/* ECANCELED if the mount changed something that the plan had read. */
static int attempt(struct rpc_call *call, struct atomic_write *write)
{
    struct store *store = call->session->store;
    int64_t now_ms = store_now_ms(store);
    struct write_plan plan = {call,
                              store,
                              write->schema,
                              write->nonce_group,
                              now_ms,
                              now_ms,
                              -1,
                              .cell_bytes_max = cell_limit_of(write->schema)};
    int rc = write->condition ? plan_condition(&plan, write->condition) : 1;

    for (size_t i = 0; rc > 0 && i < write->guard_count; i++)
        rc = plan_condition(&plan, write->guards[i]);
    write->was_applied = rc > 0;
    if (write->was_applied)
        rc = plan_changes(&plan, write);
    if (plan.result_count)
        qsort(plan.results, plan.result_count, sizeof(*plan.results), compare_cells);
    if (rc == 0 && !(write->result = result_of_cells(call, plan.results, plan.result_count)))
        rc = -ENOMEM;
    if (rc == 0 && plan.batch.count)
        rc = session_write(call->session, &plan.batch);
    batch_release(&plan.batch);
    arena_release(&plan.values);
    free(plan.sorted_puts);
    free(plan.results);
    return rc;
}

static int write_locked(struct rpc_call *call, struct atomic_write *write)
{
    int rc = -ECANCELED;

    for (int attempts = 0; rc == -ECANCELED && attempts < ATTEMPTS_MAX; attempts++)
        rc = attempt(call, write);
    for (size_t i = 0; rc == 0 && write->was_applied && i < write->count; i++)
        nonce_note_applied(call->server->row_writers, write->nonce_group,
                           write->changes[i].message->nonce);
    return rc == -ECANCELED ? fail(E_REGION_TOO_BUSY, "the row keeps changing in the mount") : rc;
}

int write_atomically(struct rpc_call *call, struct atomic_write *write)
{
    struct row_writers *writers = call->server->row_writers;
    struct row_locks locks = {0};
    bool wants_sync = false;
    int rc = check_write(call, write);

    for (size_t i = 0; i < write->count; i++) {
        row_locks_want(&locks, row_hash(write->schema->id, write->changes[i].row));
        wants_sync |= write->changes[i].message->durability == PB__MUTATION__DURABILITY__FSYNC_WAL;
    }
    for (size_t i = 0; i < write->guard_count; i++)
        row_locks_want(&locks, row_hash(write->schema->id, pb_slice(write->guards[i]->row)));
    if (rc == 0)
        rc = row_locks_take(writers, write->schema->id, &locks, &call->arena);
    if (rc < 0)
        return rc;
    rc = write_locked(call, write);
    row_locks_drop(writers, &locks);
    rc = served_table_outcome(call, write->schema, rc);
    return rc == 0 && wants_sync ? store_sync(call->session->store) : rc;
}
