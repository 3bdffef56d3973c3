#include "serve/data/multi.h"

#include "serve/data/batch_order.h"
#include "serve/data/get.h"
#include "serve/data/write.h"
#include "serve/rpc/dispatch.h"
#include "serve/tables/regions.h"

/* Once a reply has this much, the client is told to send the remaining actions again. */
#define FULL_REPLY_BYTES (100 * MIB)

/* One region's part of the request. */
struct region_work {
    const Pb__RegionAction *request;
    const Pb__Condition *condition;
    size_t full_at; /* bytes_held() once the reply is full */
    struct atomic_write write;
    Pb__Action **actions;
    Pb__ActionResult **results;
    size_t count;

    /* In the order in which they run. One has no message if its action is no mutation. */
    struct client_change *changes;
    size_t *places; /* of each change's action; NULL if that is its own place */
};

static bool is_atomic(const struct region_work *work)
{
    return work->request->atomic || work->condition;
}

static size_t place_of(const struct region_work *work, size_t at)
{
    return work->places ? work->places[at] : at;
}

static Pb__ActionResult *result_of(const struct region_work *work, size_t at)
{
    return work->results[place_of(work, at)];
}

/* The cells of a reply are in its cell block, or with its other parts in the arena. */
static size_t bytes_held(const struct rpc_call *call)
{
    return call->cells_out.len + call->arena.bytes;
}

/* HBase throws a subclass, MultiActionResultTooLarge, which fewer clients know. */
static int fail_as_full(void)
{
    return fail(E_RETRY_IMMEDIATELY, "the reply is full");
}

static int decode_work(struct rpc_call *call, const Pb__MultiRequest *multi,
                       const Pb__RegionAction *request, struct region_work *work)
{
    size_t count = request->n_actions;

    *work = (struct region_work){
        .request = request,
        .condition = request->condition ? request->condition : multi->condition,
        .write.nonce_group = multi->nonce_group,
        .actions = request->actions,
        .changes = arena_zalloc(&call->arena, MAX(count, 1) * sizeof(*work->changes)),
        .results = PB_NEW_ARRAY(&call->arena, action_result, count),
        .count = count,
    };

    int rc = work->changes && work->results ? 0 : -ENOMEM;
    for (size_t i = 0; rc == 0 && i < count; i++) {
        PB_SET(work->results[i], index, is_atomic(work) ? (uint32_t)i : work->actions[i]->index);
        if (work->actions[i]->mutation)
            rc = client_change_decode(call, work->actions[i]->mutation, &work->changes[i]);
    }
    return rc;
}

/* The first of the actions gets the cells that they return. */
static int write_together(struct rpc_call *call, struct region_work *work, size_t first,
                          size_t count)
{
    Pb__Result *nothing = PB_NEW(&call->arena, result);

    work->write.condition = work->condition;
    work->write.changes = work->changes + first;
    work->write.count = count;

    int rc = nothing ? write_atomically(call, &work->write) : -ENOMEM;
    for (size_t i = 0; rc == 0 && i < count; i++)
        result_of(work, first + i)->result = i ? nothing : work->write.result;
    return rc;
}

int refuse_coprocessor(const Pb__ServiceCall *service_call)
{
    return fail(E_UNKNOWN_PROTOCOL, "rowfs cannot run Java coprocessors, such as %.200s.%.100s",
                service_call->service, service_call->method);
}

static int run_action(struct rpc_call *call, struct region_work *work, size_t at)
{
    const Pb__Action *action = work->actions[place_of(work, at)];
    const struct schema *schema = work->write.schema;

    if (action->mutation)
        return schema ? write_together(call, work, at, 1)
                      : fail(E_ACCESS_DENIED, META_TABLE " is read-only");
    if (action->service_call)
        return refuse_coprocessor(action->service_call);
    if (!action->get)
        return fail(E_DO_NOT_RETRY, "an action needs a get or a mutation");

    int rc = session_permit_schema(call->session, schema, R_OK);
    return rc < 0 ? rc : get_row(call, schema, action->get, &result_of(work, at)->result);
}

/* Gives all the actions from `first` on one exception, so that the reply's memory stops growing. */
static int put_off(struct rpc_call *call, struct region_work *work, size_t first)
{
    Pb__NamedBytes *exception = rpc_exception_pair(call, fail_as_full());

    for (size_t i = first; i < work->count; i++)
        result_of(work, i)->exception = exception;
    return exception ? 0 : -ENOMEM;
}

/* Answers the invalid changes, and returns their number. The others move up to fill the end. */
static ssize_t refuse_invalid(struct rpc_call *call, struct region_work *work, size_t first,
                              size_t count)
{
    size_t kept_from = first + count;

    for (size_t at = first + count; at-- > first;) {
        int rc = client_change_check(call, work->write.schema, &work->changes[at]);

        if (rc == 0) {
            work->changes[--kept_from] = work->changes[at];
            work->places[kept_from] = work->places[at];
        } else if (!(result_of(work, at)->exception = rpc_exception_pair(call, rc))) {
            return -ENOMEM;
        }
    }
    return (ssize_t)(kept_from - first);
}

/* Returns how many of the changes have their answer, which is 0 if they must be tried singly. */
static ssize_t try_together(struct rpc_call *call, struct region_work *work, size_t first,
                            size_t count)
{
    if (count < 2)
        return 0;
    return write_together(call, work, first, count) == 0 ? (ssize_t)count
                                                         : refuse_invalid(call, work, first, count);
}

/* Each action succeeds or fails by itself, so a write of several that fails is taken apart. */
static int run_separately(struct rpc_call *call, struct region_work *work)
{
    work->places = batch_order_sort(&call->arena, work->changes, work->count);
    if (!work->places)
        return -ENOMEM;
    for (size_t at = 0, failed_end = 0; at < work->count;) {
        size_t together = at < failed_end || !work->write.schema
                              ? 0
                              : batch_order_next_write(work->changes + at, work->count - at);

        if (bytes_held(call) > work->full_at)
            return put_off(call, work, at);

        ssize_t answered = try_together(call, work, at, together);
        if (answered < 0)
            return (int)answered;
        at += (size_t)answered;
        if (answered)
            continue;
        failed_end = MAX(failed_end, at + together);

        int rc = run_action(call, work, at);
        if (rc < 0 && !(result_of(work, at)->exception = rpc_exception_pair(call, rc)))
            return -ENOMEM;
        at++;
    }
    return 0;
}

static int run_atomically(struct rpc_call *call, struct region_work *work)
{
    for (size_t i = 0; i < work->count; i++) {
        if (!work->changes[i].message)
            return fail(E_DO_NOT_RETRY, "an atomic batch can hold only mutations");
    }
    return write_together(call, work, 0, work->count);
}

static int run_region(struct rpc_call *call, struct region_work *work,
                      Pb__RegionActionResult *answer)
{
    const Pb__RegionSpecifier *region = work->request->region;
    size_t cells_before = call->cells_out.len;
    int rc = 0;

    if (bytes_held(call) > work->full_at)
        rc = fail_as_full();
    else if (is_atomic(work) || !region_is_meta(region))
        rc = region_open_table(call, region, 0, &work->write.schema);
    if (rc == 0)
        rc = is_atomic(work) ? run_atomically(call, work) : run_separately(call, work);
    schema_unref(work->write.schema);
    if (rc < 0) {
        call->cells_out.len = cells_before;
        return (answer->exception = rpc_exception_pair(call, rc)) ? 0 : -ENOMEM;
    }

    answer->results = work->results;
    answer->n_results = work->count;
    if (is_atomic(work))
        PB_SET(answer, processed, work->write.was_applied);
    return 0;
}

/* A client before 2.4 reads whether its condition held only if the actions have no results. */
static void drop_results(const struct region_work *work)
{
    for (size_t i = 0; i < work->count; i++)
        work->results[i]->result = NULL;
}

int run_multi(struct rpc_call *call, const void *request, void *response)
{
    const Pb__MultiRequest *multi = request;
    Pb__MultiResponse *answers = response;
    size_t count = multi->n_regions;
    struct region_work *work = arena_alloc(&call->arena, MAX(count, 1) * sizeof(*work));

    answers->regions = PB_NEW_ARRAY(&call->arena, region_action_result, count);
    answers->n_regions = count;

    /* Nothing is written until all of the cell block has been understood. */
    int rc = work && answers->regions ? 0 : -ENOMEM;
    for (size_t i = 0; rc == 0 && i < count; i++)
        rc = decode_work(call, multi, multi->regions[i], &work[i]);

    size_t full_at = bytes_held(call) + FULL_REPLY_BYTES;
    for (size_t i = 0; rc == 0 && i < count; i++) {
        work[i].full_at = full_at;
        rc = run_region(call, &work[i], answers->regions[i]);
        if (multi->condition)
            drop_results(&work[i]);
        if (answers->regions[i]->has_processed)
            PB_SET(answers, processed, answers->regions[i]->processed);
    }
    return rc;
}
