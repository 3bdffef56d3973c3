/* The functions that answer each call, and what they share. services.c has the calls' names. */
#pragma once

#include "serve/proto/master.pb-c.h"
#include "serve/proto/region.pb-c.h"
#include "serve/tables/regions.h"

typedef int admin_call(struct rpc_call *call, const void *request, void *response);

/* A call does all its work before it returns, so the id of its procedure need only be the result.
 */
enum procedure {
    PROCEDURE_DONE = 1,
    PROCEDURE_NOT_SPLITTABLE,
};

static inline int procedure_done(void *response, int rc)
{
    ((Pb__ProcedureId *)response)->id = PROCEDURE_DONE;
    return rc;
}

/* tables.c */
admin_call create_table, delete_table, truncate_table, enable_table, disable_table;

#define SYSTEM_NAMESPACE "hbase"

bool is_system_table(struct slice name);

/* Finds a table that the caller may change. */
int admin_open_table(struct rpc_call *call, struct slice name, const struct schema **schema);

/* Runs the action on such a table. */
typedef int table_action(struct rpc_call *call, const struct schema *schema, const void *request);
int admin_on_table(struct rpc_call *call, const Pb__TableName *table, table_action *action,
                   const void *request);

/* As session_draft_table(), by HBase's rules: the namespace must exist, and the table must not. */
int admin_draft_table(struct rpc_call *call, struct slice name, struct schema **draft);

int require_enabled(const struct schema *schema);
int require_disabled(const struct schema *schema);
int mark_disabled(struct schema *draft, bool is_disabled);

/* alter.c */
admin_call modify_table, add_family, modify_family, delete_family, get_alter_status;

/* listing.c */
admin_call get_table_state, get_table_names, get_table_descriptors;
admin_call list_names_by_state, list_descriptors_by_state;
admin_call list_names_by_namespace, list_descriptors_by_namespace;

/* Every table that the caller may know of. Release the list whatever the result. */
int admin_tables(struct rpc_call *call, struct schema_list *tables);

/* namespaces.c */
admin_call create_namespace, modify_namespace, delete_namespace, get_namespace;
admin_call list_namespaces, list_namespace_names;

int require_namespace(struct rpc_call *call, struct slice name);

/* snapshots.c */
admin_call take_snapshot, is_snapshot_done, list_snapshots, delete_snapshot, restore_snapshot;

/* Drops the table, but not its snapshots. */
int drop_keeping_snapshots(struct session *session, const struct schema *schema);

/* regions.c */
admin_call flush_whole_table, exec_procedure, flush_one_region, compact_one_region;
admin_call split_region, split_named_region, merge_regions, merge_two_regions;
admin_call place_region, get_region_info;

/* metrics.c */
admin_call get_cluster_status, get_region_load, get_online_regions;
