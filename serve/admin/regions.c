/* Flushing, compacting, splitting and merging. */
#include "serve/admin/calls.h"

/* An empty name stands for every family. */
static int require_family(const struct schema *schema, ProtobufCBinaryData name)
{
    if (name.len == 0 || schema_family_index(schema, pb_slice(name)) >= 0)
        return 0;
    return fail(E_NO_SUCH_FAMILY, "Column family %.*s does not exist in table %s",
                SLICE_ARG(pb_slice(name)), schema->name);
}

static int flush(struct rpc_call *call, const struct schema *schema, const void *request)
{
    const Pb__FlushTableRequest *wanted = request;
    int rc = require_enabled(schema);

    for (size_t i = 0; rc == 0 && i < wanted->n_families; i++)
        rc = require_family(schema, wanted->families[i]);
    return rc < 0 ? rc : session_admin(call->session, schema->id, ADMIN_FLUSH, SLICE(""));
}

static int flush_named(struct rpc_call *call, const Pb__FlushTableRequest *wanted)
{
    struct slice name;
    int rc = table_name_from_pb(&call->arena, wanted->table, &name);

    return rc < 0 || slice_is(name, META_TABLE)
               ? rc
               : admin_on_table(call, wanted->table, flush, wanted);
}

int flush_whole_table(struct rpc_call *call, const void *request, void *response)
{
    return procedure_done(response, flush_named(call, request));
}

int exec_procedure(struct rpc_call *call, const void *request, void *response)
{
    const Pb__ExecProcedureRequest__Procedure *procedure =
        ((const Pb__ExecProcedureRequest *)request)->procedure;
    Pb__TableName table = table_name_to_pb(slice_str(procedure->instance));

    if (strcmp(procedure->signature, "flush-table-proc") != 0)
        return fail(EOPNOTSUPP, "rowfs does not support the procedure %.100s",
                    procedure->signature);
    ((Pb__ExecProcedureResponse *)response)->timeout_ms = 60000;
    return flush_named(call, &(Pb__FlushTableRequest){.table = &table});
}

/* One of a table's regions. Release the list. */
struct found_region {
    struct region_list list;
    size_t index;
};

static struct key_range rows_of(const struct found_region *region)
{
    return region->list.items[region->index].rows;
}

/* To change a region, its table must be enabled. */
static int open_region(struct rpc_call *call, const Pb__RegionSpecifier *name,
                       struct found_region *region)
{
    int rc = region_find(call, name, &region->list, &region->index);

    if (rc == -E_NOT_SERVING_REGION)
        return fail(E_UNKNOWN_REGION, "%.*s", SLICE_ARG(pb_slice(name->value)));
    if (rc == 0)
        rc = session_permit_schema(call->session, region->list.schema, R_OK | W_OK);
    return rc < 0 ? rc : require_enabled(region->list.schema);
}

/* The store finds a region by any key in it. A table that shows as one region needs none. */
static struct slice key_within(const struct found_region *region)
{
    if (region->list.count == 1)
        return SLICE("");
    return region->index ? rows_of(region).start : SLICE("\0");
}

static int maintain(struct rpc_call *call, const Pb__RegionSpecifier *name,
                    ProtobufCBinaryData family, enum admin_verb verb)
{
    struct found_region region = {0};

    if (region_is_meta(name))
        return 0;

    int rc = open_region(call, name, &region);
    if (rc == 0)
        rc = require_family(region.list.schema, family);
    if (rc == 0)
        rc = session_admin(call->session, region.list.schema->id, verb,
                           verb == ADMIN_FLUSH ? SLICE("") : key_within(&region));
    region_list_release(&region.list);
    return rc;
}

int flush_one_region(struct rpc_call *call, const void *request, void *response)
{
    const Pb__FlushRegionRequest *wanted = request;
    Pb__FlushRegionResponse *done = response;

    done->flushed = true;
    done->flushed_ms = (uint64_t)store_now_ms(call->session->store);
    return maintain(call, wanted->region, wanted->family, ADMIN_FLUSH);
}

int compact_one_region(struct rpc_call *call, const void *request, void *response)
{
    const Pb__CompactRegionRequest *wanted = request;

    (void)response;
    return maintain(call, wanted->region, wanted->family,
                    wanted->is_major ? ADMIN_MAJOR_COMPACT : ADMIN_COMPACT);
}

/* Moves or assigns it, to the only server that there is. */
int place_region(struct rpc_call *call, const void *request, void *response)
{
    const Pb__RegionSpecifier *name = ((const Pb__RegionRequest *)request)->region;
    struct found_region region = {0};
    int rc = region_is_meta(name) ? 0 : open_region(call, name, &region);

    (void)response;
    region_list_release(&region.list);
    return rc;
}

/* 1 if the table has a region of just those rows. */
static int has_region(struct session *session, const struct schema *schema, struct key_range rows)
{
    struct region_list list = {0};
    int rc = served_regions(session, schema, &list);

    for (size_t i = 0; rc == 0 && i < list.count; i++)
        rc = slice_equal(list.items[i].rows.start, rows.start) &&
             slice_equal(list.items[i].rows.stop, rows.stop);
    region_list_release(&list);
    return rc;
}

/* 1 if the region has too few rows to have a middle. */
static int split_rows(struct rpc_call *call, const struct schema *schema, struct key_range rows,
                      struct slice row)
{
    int rc = require_enabled(schema);

    if (rc == 0 && schema->salt)
        rc = fail(EOPNOTSUPP, "%s is salted, so it always shows as one region", schema->name);
    if (rc == 0 && (rc = has_region(call->session, schema, rows)) == 0)
        rc = fail(E_UNKNOWN_REGION, "that region of %s has been split or merged", schema->name);
    if (rc < 0)
        return rc;
    if (row.len && (!key_range_holds(rows, row) || slice_equal(row, rows.start)))
        return fail(EINVAL, "the split row is not inside the region, after its start");
    if (row.len)
        return session_admin(call->session, schema->id, ADMIN_SPLIT, row);
    rc = session_admin(call->session, schema->id, ADMIN_HALVE, rows.start);
    return rc < 0 ? rc : has_region(call->session, schema, rows);
}

static int split(struct rpc_call *call, const struct schema *schema, const void *request)
{
    const Pb__SplitRegionRequest *wanted = request;
    struct key_range rows = {pb_slice(wanted->region->start_key),
                             pb_slice(wanted->region->end_key)};

    return split_rows(call, schema, rows, pb_slice(wanted->row));
}

/* Admin.split(table) goes on to the next region only if that failure is the procedure's. */
int split_region(struct rpc_call *call, const void *request, void *response)
{
    const Pb__SplitRegionRequest *wanted = request;
    int rc = admin_on_table(call, wanted->region->table, split, wanted);

    ((Pb__ProcedureId *)response)->id = rc > 0 ? PROCEDURE_NOT_SPLITTABLE : PROCEDURE_DONE;
    return MIN(rc, 0);
}

/* HBase 1 only queues the request, so a region that has no middle is not an error. */
int split_named_region(struct rpc_call *call, const void *request, void *response)
{
    const Pb__SplitNamedRegionRequest *wanted = request;
    struct found_region region = {0};
    int rc = open_region(call, wanted->region, &region);

    (void)response;
    if (rc == 0)
        rc = split_rows(call, region.list.schema, rows_of(&region), pb_slice(wanted->row));
    region_list_release(&region.list);
    return MIN(rc, 0);
}

/* The index of the region in `table`, which must be its table. */
static int find_party(struct rpc_call *call, const Pb__RegionSpecifier *name,
                      const struct region_list *table, size_t *index)
{
    struct found_region region = {0};
    int rc = open_region(call, name, &region);

    if (rc == 0 && region.list.schema->id != table->schema->id)
        rc = fail(E_MERGE_REGION, "regions of two tables cannot be merged");
    if (rc == 0 && region.list.count != table->count)
        rc = fail(E_MERGE_REGION, "a region of %s has just split", table->schema->name);
    *index = region.index;
    region_list_release(&region.list);
    return rc;
}

/* Sets `*first` to the lowest of the regions, which must each be named once and leave no gap. */
static int find_run(struct rpc_call *call, const Pb__MergeRegionsRequest *wanted,
                    const struct region_list *table, size_t *first)
{
    bool *is_named = arena_zalloc(&call->arena, table->count * sizeof(*is_named));
    size_t last = 0;

    if (!is_named)
        return -ENOMEM;
    *first = table->count;
    for (size_t i = 0; i < wanted->n_regions; i++) {
        size_t index;
        int rc = find_party(call, wanted->regions[i], table, &index);

        if (rc < 0)
            return rc;
        if (is_named[index])
            return fail(E_MERGE_REGION, "a region cannot be merged with itself");
        is_named[index] = true;
        *first = MIN(*first, index);
        last = MAX(last, index);
    }
    if (last - *first + 1 != wanted->n_regions)
        return fail(E_MERGE_REGION, "rowfs merges only adjacent regions, even if forced");
    return 0;
}

int merge_regions(struct rpc_call *call, const void *request, void *response)
{
    const Pb__MergeRegionsRequest *wanted = request;
    struct found_region any = {0};
    size_t first = 0;

    if (wanted->n_regions < 2)
        return fail(E_CONSTRAINT, "a merge takes at least two regions");

    int rc = open_region(call, wanted->regions[0], &any);
    if (rc == 0)
        rc = find_run(call, wanted, &any.list, &first);
    for (size_t i = 1; rc == 0 && i < wanted->n_regions; i++)
        rc = session_admin(call->session, any.list.schema->id, ADMIN_MERGE,
                           any.list.items[first + i].rows.start);
    region_list_release(&any.list);
    return procedure_done(response, rc);
}

int merge_two_regions(struct rpc_call *call, const void *request, void *response)
{
    const Pb__MergeTwoRegionsRequest *wanted = request;
    Pb__RegionSpecifier *regions[] = {wanted->first, wanted->second};
    Pb__MergeRegionsRequest both = {.regions = regions, .n_regions = ARRAY_SIZE(regions)};

    (void)response;
    return merge_regions(call, &both, &(Pb__ProcedureId){0});
}

/* Compactions that clients ask for are over when their calls return, so it reports none. */
int get_region_info(struct rpc_call *call, const void *request, void *response)
{
    const Pb__RegionSpecifier *name = ((const Pb__RegionRequest *)request)->region;
    Pb__GetRegionInfoResponse *info = response;
    struct found_region region = {0};
    int rc = region_is_meta(name) ? 0 : region_find(call, name, &region.list, &region.index);

    if (rc == 0) {
        info->region = region_to_pb(&call->arena, region.list.schema,
                                    region.list.count ? rows_of(&region) : (struct key_range){0});
        rc = info->region ? 0 : -ENOMEM;
    }
    region_list_release(&region.list);
    return rc;
}
