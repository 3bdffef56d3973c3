/* The reads behind conditions, increments and appends. */
#include "engine/session/transaction.h"
#include "serve/data/get.h"
#include "serve/data/write_plan.h"

#define VALUE_BYTES_MAX (512 * MIB)

static int get_into_arena(struct write_plan *plan, const struct get *get, struct cell *cell)
{
    char small[256];
    struct buf value = BUF_IN(small);
    int rc = store_get(plan->store, get, cell, &value);

    if (rc > 0 && plan->values.bytes > VALUE_BYTES_MAX)
        rc = fail(EFBIG, "the values that one atomic write reads and makes exceed 512 MiB");
    if (rc > 0 && arena_keep(&plan->values, &cell->value) < 0)
        rc = -ENOMEM;
    buf_release(&value);
    return rc;
}

int plan_read_column(struct write_plan *plan, const struct wire_cell *column,
                     const Pb__TimeRange *range, struct cell *cell)
{
    struct target target = {DEPTH_COLUMN, plan->schema->id, column->row, column->family,
                            column->qualifier};
    struct get get = target_get(&target, NULL);
    int found = get_into_arena(plan, &get, cell);

    if (found < 0)
        return found;

    struct condition unchanged = target_unchanged(&target, found ? cell : NULL);
    int rc = batch_require_shared(&plan->batch, &unchanged);
    if (rc < 0)
        return rc;
    if (!versions_of_time_range(range, &get.versions))
        return 0;
    return version_range_is_all(&get.versions) ? found : get_into_arena(plan, &get, cell);
}

static int require_column(void *arg, const struct target *column, struct slice value)
{
    struct condition unchanged = target_condition(column, CONDITION_VALUE, value);

    return batch_require(arg, &unchanged);
}

static int require_row(struct write_plan *plan, struct slice key)
{
    struct target row = {DEPTH_ROW, plan->schema->id, key};
    struct condition width = target_condition(&row, CONDITION_ROW_WIDTH, SLICE(""));
    size_t before = plan->batch.condition_count;
    int rc = visit_stored_row(plan->store, NULL, &row, require_column, &plan->batch);

    width.number = (int64_t)(plan->batch.condition_count - before);
    return rc < 0 ? rc : batch_require(&plan->batch, &width);
}

static int filter_holds(struct write_plan *plan, const Pb__Condition *condition)
{
    struct read_request request = {
        .time_range = condition->time_range,
        .max_versions = 1,
        .filter = condition->filter,
        .family_limit = UINT32_MAX,
    };
    struct slice row = pb_slice(condition->row);
    struct buf block = {0};
    struct wire_cell first;
    size_t count = 0;
    int rc = require_row(plan, row);

    if (rc == 0)
        rc = read_row(plan->call, plan->schema, row, request, &block, &count);
    if (rc == 0 && count && cell_block_take(&(struct slice){block.data, block.len}, &first) == 0)
        plan->put_ms = MAX(plan->put_ms, first.timestamp);
    buf_release(&block);
    return rc < 0 ? rc : count > 0;
}

/* `order` compares the given value with the stored one. */
static int order_satisfies(Pb__CompareType compare, int order)
{
    switch (compare) {
    case PB__COMPARE_TYPE__LESS:
        return order < 0;
    case PB__COMPARE_TYPE__LESS_OR_EQUAL:
        return order <= 0;
    case PB__COMPARE_TYPE__EQUAL:
        return order == 0;
    case PB__COMPARE_TYPE__NOT_EQUAL:
        return order != 0;
    case PB__COMPARE_TYPE__GREATER_OR_EQUAL:
        return order >= 0;
    case PB__COMPARE_TYPE__GREATER:
        return order > 0;
    default:
        return fail(E_DO_NOT_RETRY, "a condition cannot have the operator %d", compare);
    }
}

static int comparison_holds(struct write_plan *plan, const Pb__Condition *condition)
{
    struct wire_cell column = {pb_slice(condition->row), pb_slice(condition->family),
                               pb_slice(condition->qualifier)};
    struct arena *arena = &plan->call->arena;
    struct slice given = {0};
    struct cell cell;
    int rc = check_family(plan->schema, column.family);

    if (rc == 0)
        rc = stock_comparator_value(arena, condition->comparator, &given);

    int found = rc < 0 ? rc : plan_read_column(plan, &column, condition->time_range, &cell);
    if (found < 0)
        return found;
    if (found)
        plan->put_ms = MAX(plan->put_ms, cell.version);

    /* No value stands for a cell that is missing or empty. */
    if (given.len == 0)
        return (!found || cell.value.len == 0) ==
               (condition->compare != PB__COMPARE_TYPE__NOT_EQUAL);

    /* As in HBase, the comparator only supplies the bytes, whatever its class. */
    return found ? order_satisfies(condition->compare, slice_compare(given, cell.value)) : 0;
}

int plan_condition(struct write_plan *plan, const Pb__Condition *condition)
{
    if (condition->filter)
        return filter_holds(plan, condition);
    if (condition->comparator)
        return comparison_holds(plan, condition);
    return fail(E_DO_NOT_RETRY, "a condition needs a comparator or a filter");
}
