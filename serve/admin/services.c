/* The calls of the master and of a region server's AdminService, and those with fixed answers. */
#include "engine/base/task.h"
#include "serve/admin/admin.h"
#include "serve/admin/calls.h"

static int say_yes(struct rpc_call *call, const void *request, void *response)
{
    (void)call;
    (void)request;
    ((Pb__Flag *)response)->is_set = true;
    return 0;
}

/* No, or an empty list. */
static int say_nothing(struct rpc_call *call, const void *request, void *response)
{
    (void)call;
    (void)request;
    (void)response;
    return 0;
}

static int refuse_endpoint(struct rpc_call *call, const void *request, void *response)
{
    (void)call;
    (void)request;
    (void)response;
    return fail(E_UNKNOWN_PROTOCOL, "rowfs has no JVM, so its master has no coprocessor endpoints");
}

static int get_procedure_result(struct rpc_call *call, const void *request, void *response)
{
    static Pb__ProcedureResult__Thrown not_splittable = {
        PROTOBUF_C_MESSAGE_INIT(&pb__procedure_result__thrown__descriptor),
        (char *)"org.apache.hadoop.hbase.DoNotRetryIOException",
        (char *)"the region is NOT splittable, since it has fewer than two rows"};
    static Pb__ProcedureResult__Failure failure = {
        PROTOBUF_C_MESSAGE_INIT(&pb__procedure_result__failure__descriptor), &not_splittable};
    uint64_t id = ((const Pb__ProcedureId *)request)->id;
    Pb__ProcedureResult *result = response;

    (void)call;
    if (id == PROCEDURE_DONE || id == PROCEDURE_NOT_SPLITTABLE)
        result->state = PB__PROCEDURE_RESULT__STATE__FINISHED;
    result->failure = id == PROCEDURE_NOT_SPLITTABLE ? &failure : NULL;
    return 0;
}

/* One server has nothing to balance, but programs turn the balancer off and check that it is. */
static int switch_balancer(struct rpc_call *call, const void *request, void *response)
{
    int rc = session_permit(call->session, 0, W_OK);

    if (rc == 0)
        ((Pb__Flag *)response)->is_set =
            !atomic_exchange(&call->server->is_balancer_off, !((const Pb__Flag *)request)->is_set);
    return rc;
}

static int is_balancer_on(struct rpc_call *call, const void *request, void *response)
{
    (void)request;
    ((Pb__Flag *)response)->is_set = !call->server->is_balancer_off;
    return 0;
}

static int run_locked(admin_call *run, struct rpc_call *call, const void *request, void *response)
{
    int rc = task_lock_interruptibly(&call->server->names_lock);

    if (rc < 0)
        return rc;
    rc = run(call, request, response);
    pthread_mutex_unlock(&call->server->names_lock);
    return rc;
}

/* These check which tables, namespaces or snapshots exist, and then act on that. */
#define DEFINE_LOCKED(run)                                                                         \
    static int run##_locked(struct rpc_call *call, const void *request, void *response)            \
    {                                                                                              \
        return run_locked(run, call, request, response);                                           \
    }

DEFINE_LOCKED(create_table)
DEFINE_LOCKED(delete_table)
DEFINE_LOCKED(create_namespace)
DEFINE_LOCKED(modify_namespace)
DEFINE_LOCKED(delete_namespace)
DEFINE_LOCKED(take_snapshot)
DEFINE_LOCKED(delete_snapshot)
DEFINE_LOCKED(restore_snapshot)

static const struct rpc_method master_methods[] = {
    RPC_METHOD("IsMasterRunning", empty, flag, say_yes),
    RPC_METHOD("getProcedureResult", procedure_id, procedure_result, get_procedure_result),

    RPC_METHOD("CreateTable", create_table_request, procedure_id, create_table_locked),
    RPC_METHOD("DisableTable", table_request, procedure_id, disable_table),
    RPC_METHOD("EnableTable", table_request, procedure_id, enable_table),
    RPC_METHOD("truncateTable", truncate_table_request, procedure_id, truncate_table),
    RPC_METHOD("DeleteTable", table_request, procedure_id, delete_table_locked),
    RPC_METHOD("ModifyTable", modify_table_request, procedure_id, modify_table),
    RPC_METHOD("AddColumn", set_family_request, procedure_id, add_family),
    RPC_METHOD("ModifyColumn", set_family_request, procedure_id, modify_family),
    RPC_METHOD("DeleteColumn", delete_family_request, procedure_id, delete_family),
    RPC_METHOD("GetSchemaAlterStatus", table_request, alter_status, get_alter_status),

    RPC_METHOD("GetTableState", table_request, get_table_state_response, get_table_state),
    RPC_METHOD("GetTableNames", get_table_names_request, table_names, get_table_names),
    RPC_METHOD("GetTableDescriptors", get_table_descriptors_request, table_schemas,
               get_table_descriptors),
    RPC_METHOD("ListTableNamesByState", flag, table_names, list_names_by_state),
    RPC_METHOD("ListTableDescriptorsByState", flag, table_schemas, list_descriptors_by_state),
    RPC_METHOD("ListTableNamesByNamespace", namespace_name, table_names, list_names_by_namespace),
    RPC_METHOD("ListTableDescriptorsByNamespace", namespace_name, table_schemas,
               list_descriptors_by_namespace),

    RPC_METHOD("CreateNamespace", one_namespace, procedure_id, create_namespace_locked),
    RPC_METHOD("ModifyNamespace", one_namespace, procedure_id, modify_namespace_locked),
    RPC_METHOD("DeleteNamespace", namespace_name, procedure_id, delete_namespace_locked),
    RPC_METHOD("GetNamespaceDescriptor", namespace_name, one_namespace, get_namespace),
    RPC_METHOD("ListNamespaces", empty, namespace_names, list_namespace_names),
    RPC_METHOD("ListNamespaceDescriptors", empty, namespaces, list_namespaces),

    RPC_METHOD("Snapshot", snapshot_request, snapshot_response, take_snapshot_locked),
    RPC_METHOD("IsSnapshotDone", snapshot_request, flag, is_snapshot_done),
    RPC_METHOD("GetCompletedSnapshots", empty, snapshots, list_snapshots),
    RPC_METHOD("DeleteSnapshot", snapshot_request, empty, delete_snapshot_locked),
    RPC_METHOD("RestoreSnapshot", snapshot_request, procedure_id, restore_snapshot_locked),
    RPC_METHOD("IsRestoreSnapshotDone", empty, flag, say_yes),

    RPC_METHOD("FlushTable", flush_table_request, procedure_id, flush_whole_table),
    RPC_METHOD("ExecProcedure", exec_procedure_request, exec_procedure_response, exec_procedure),
    RPC_METHOD("IsProcedureDone", empty, flag, say_yes),
    RPC_METHOD("SplitRegion", split_region_request, procedure_id, split_region),
    RPC_METHOD("MergeTableRegions", merge_regions_request, procedure_id, merge_regions),
    RPC_METHOD("DispatchMergingRegions", merge_two_regions_request, empty, merge_two_regions),
    RPC_METHOD("MoveRegion", region_request, empty, place_region),
    RPC_METHOD("AssignRegion", region_request, empty, place_region),
    RPC_METHOD("IsSplitOrMergeEnabled", empty, flag, say_yes),

    RPC_METHOD("GetClusterStatus", get_cluster_status_request, get_cluster_status_response,
               get_cluster_status),
    RPC_METHOD("SetBalancerRunning", flag, flag, switch_balancer),
    RPC_METHOD("IsBalancerEnabled", empty, flag, is_balancer_on),
    RPC_METHOD("Balance", empty, flag, is_balancer_on),
    RPC_METHOD("IsNormalizerEnabled", empty, flag, say_nothing),
    RPC_METHOD("IsCatalogJanitorEnabled", empty, flag, say_nothing),
    RPC_METHOD("IsMasterInMaintenanceMode", empty, flag, say_nothing),
    RPC_METHOD("getSecurityCapabilities", empty, security_capabilities, say_nothing),
    RPC_METHOD("GetProcedures", empty, empty, say_nothing),
    RPC_METHOD("GetLocks", empty, empty, say_nothing),
    RPC_METHOD("ListDecommissionedRegionServers", empty, empty, say_nothing),
    RPC_METHOD("ListReplicationPeers", empty, empty, say_nothing),
    RPC_METHOD("ExecMasterService", empty, empty, refuse_endpoint),
    {0},
};

static const struct rpc_method region_methods[] = {
    RPC_METHOD("FlushRegion", flush_region_request, flush_region_response, flush_one_region),
    RPC_METHOD("CompactRegion", compact_region_request, empty, compact_one_region),
    RPC_METHOD("SplitRegion", split_named_region_request, empty, split_named_region),
    RPC_METHOD("GetRegionInfo", region_request, get_region_info_response, get_region_info),
    RPC_METHOD("GetOnlineRegion", empty, region_infos, get_online_regions),
    RPC_METHOD("GetRegionLoad", get_region_load_request, region_loads, get_region_load),
    {0},
};

const struct rpc_service master_service = {"MasterService", master_methods};
const struct rpc_service region_admin_service = {"AdminService", region_methods};
