/*
 * HBase's snapshots are the store's own, with two differences. Their names are unique across
 * tables. And they outlive their table, so a deleted table that has some stays, empty, as
 * hbase:deleted-ID until the last is gone.
 */
#include <inttypes.h>
#include <stdio.h>

#include "engine/base/report.h"
#include "serve/admin/admin.h"
#include "serve/admin/calls.h"

#define DELETED_PREFIX SYSTEM_NAMESPACE ":deleted-"
#define FORMER_NAME_ATTRIBUTE "hbase_former_name"

/* A clone has this name until it is whole. The server's names_lock allows one at a time. */
#define UNFINISHED_CLONE SLICE(SYSTEM_NAMESPACE ":cloning")

/* Adds the table's named snapshots to the list. */
static int add_snapshots(struct store *store, uint64_t table, struct schema_list *snapshots)
{
    struct schema_list children = {0};
    int rc = store_tables(store, table, &children);

    for (size_t i = 0; rc == 0 && i < children.count; i++) {
        if (schema_is_named_snapshot(children.items[i]))
            rc = schema_list_add(snapshots, children.items[i]);
    }
    schema_list_release(&children);
    return rc == -ENOENT ? 0 : rc;
}

static int count_snapshots(struct store *store, uint64_t table)
{
    struct schema_list snapshots = {0};
    int rc = add_snapshots(store, table, &snapshots);
    int count = (int)snapshots.count;

    schema_list_release(&snapshots);
    return rc < 0 ? rc : count;
}

static int retire(struct schema *draft, void *arg)
{
    char name[TABLE_NAME_MAX + 1];

    (void)arg;
    while (draft->family_count) {
        struct family first = draft->families[0];

        schema_drop_family(draft, slice_str(first.name));
    }
    draft->history.keep_ms = draft->keep_changes_ms = 0;
    draft->auto_families = false;
    free(draft->attributes);
    draft->attributes = NULL;
    snprintf(name, sizeof(name), DELETED_PREFIX "%" PRIu64, draft->id);

    int rc = schema_set_attribute(draft, FORMER_NAME_ATTRIBUTE, slice_str(draft->name));
    if (rc == 0)
        rc = mark_disabled(draft, true);
    return rc < 0 ? rc : schema_set_name(draft, slice_str(name));
}

int drop_keeping_snapshots(struct session *session, const struct schema *schema)
{
    int rc = count_snapshots(session->store, schema->id);

    if (rc == 0)
        return session_admin(session, schema->id, ADMIN_DROP, SLICE(""));
    if (rc > 0)
        rc = session_permit_drop(session, schema->id);
    return rc < 0 ? rc : session_alter(session, schema->id, retire, NULL);
}

static bool is_retired(const struct schema *table)
{
    return slice_starts_with(slice_str(table->name), SLICE(DELETED_PREFIX)) &&
           schema_attribute(table, FORMER_NAME_ATTRIBUTE).len;
}

static int drop_if_left_over(struct session *session, const struct schema *table)
{
    bool is_left_over = slice_is(UNFINISHED_CLONE, table->name) ||
                        (is_retired(table) && count_snapshots(session->store, table->id) == 0);

    return is_left_over ? session_admin(session, table->id, ADMIN_DROP, SLICE("")) : 0;
}

static void drop_left_overs(struct session *session)
{
    struct schema_list tables = {0};
    int rc = store_tables(session->store, 0, &tables);

    for (size_t i = 0; rc == 0 && i < tables.count; i++) {
        if (drop_if_left_over(session, tables.items[i]) < 0)
            report(LOG_WARNING, "cannot drop %s: %s", tables.items[i]->name, error_message());
    }
    schema_list_release(&tables);
}

void admin_recover(struct session *session)
{
    if (!session->read_only)
        drop_left_overs(session);
}

/* Snapshots that were taken through a mount can share a name. */
static int find_snapshot(struct rpc_call *call, const char *name, const struct schema **snapshot)
{
    struct schema_list tables = {0};
    int rc = admin_tables(call, &tables);

    *snapshot = NULL;
    for (size_t i = 0; rc == 0 && i < tables.count; i++) {
        const struct schema *found = NULL;

        if (store_find(call->session->store, tables.items[i]->id, slice_str(name), &found) < 0)
            continue;
        if (schema_is_named_snapshot(found) && *snapshot)
            rc = fail(E_SNAPSHOT_EXISTS, "several tables have a snapshot '%s'", found->name);
        else if (schema_is_named_snapshot(found))
            *snapshot = schema_ref(found);
        schema_unref(found);
    }
    schema_list_release(&tables);
    return rc == 0 && !*snapshot ? fail(E_SNAPSHOT_NOT_FOUND, "%.255s", name) : rc;
}

static int check_exists(struct rpc_call *call, const char *name)
{
    const struct schema *snapshot;
    int rc = find_snapshot(call, name, &snapshot);

    schema_unref(snapshot);
    return rc;
}

static struct slice table_of(const Pb__Snapshot *snapshot)
{
    struct slice name = slice_str(snapshot->table);

    return slice_starts_with(name, SLICE("default:")) ? slice_tail(name, strlen("default:")) : name;
}

int take_snapshot(struct rpc_call *call, const void *request, void *response)
{
    const Pb__Snapshot *wanted = ((const Pb__SnapshotRequest *)request)->snapshot;
    const struct schema *table = NULL;

    if (wanted->ttl_s > 0)
        return fail(EOPNOTSUPP, "rowfs does not support a snapshot's TTL");

    int rc = check_exists(call, wanted->name);
    if (rc == 0)
        return fail(E_SNAPSHOT_EXISTS, "Snapshot '%s' already exists", wanted->name);
    if (rc == -E_SNAPSHOT_NOT_FOUND)
        rc = admin_open_table(call, table_of(wanted), &table);
    if (rc == -E_TABLE_NOT_FOUND)
        rc = fail(E_SNAPSHOT_CREATION, "Table '%.255s' doesn't exist",
                  wanted->table ? wanted->table : "");
    if (rc == 0 && table)
        rc = session_admin(call->session, table->id, ADMIN_SNAPSHOT, slice_str(wanted->name));
    schema_unref(table);
    ((Pb__SnapshotResponse *)response)->timeout_ms = 60000;
    return rc;
}

int is_snapshot_done(struct rpc_call *call, const void *request, void *response)
{
    const char *name = ((const Pb__SnapshotRequest *)request)->snapshot->name;
    int rc = check_exists(call, name);

    ((Pb__Flag *)response)->is_set = true;
    return rc == -E_SNAPSHOT_NOT_FOUND ? fail(E_UNKNOWN_SNAPSHOT, "%.255s", name) : rc;
}

static int describe_snapshot(struct rpc_call *call, const struct schema *snapshot,
                             Pb__Snapshot *described)
{
    const struct schema *table;
    int rc = store_schema(call->session->store, snapshot->parent, &table);

    if (rc < 0)
        return rc;
    described->name = arena_string(&call->arena, slice_str(snapshot->name));
    described->table = arena_string(
        &call->arena, is_retired(table) ? schema_attribute(table, FORMER_NAME_ATTRIBUTE)
                                        : slice_str(table->name));
    schema_unref(table);
    PB_SET(described, created_ms, snapshot->created_ms);
    PB_SET(described, version, 2);
    PB_SET(described, type,
           served_table_is_disabled(snapshot) ? PB__SNAPSHOT__TYPE__DISABLED
                                              : PB__SNAPSHOT__TYPE__FLUSH);
    return described->name && described->table ? 0 : -ENOMEM;
}

int list_snapshots(struct rpc_call *call, const void *request, void *response)
{
    struct schema_list tables = {0}, snapshots = {0};
    Pb__Snapshots *list = response;
    int rc = admin_tables(call, &tables);

    (void)request;
    for (size_t i = 0; rc == 0 && i < tables.count; i++) {
        if (session_permit_schema(call->session, tables.items[i], R_OK) == 0)
            rc = add_snapshots(call->session->store, tables.items[i]->id, &snapshots);
    }
    if (rc == 0 && !(list->items = PB_NEW_ARRAY(&call->arena, snapshot, snapshots.count)))
        rc = -ENOMEM;
    for (size_t i = 0; rc == 0 && i < snapshots.count; i++) {
        rc = describe_snapshot(call, snapshots.items[i], list->items[list->n_items]);
        list->n_items += rc == 0;
        if (rc == -ENOENT)
            rc = 0; /* dropped meanwhile */
    }
    schema_list_release(&snapshots);
    schema_list_release(&tables);
    return rc;
}

static int drop_snapshot(struct session *session, const struct schema *snapshot)
{
    return session_admin(session, snapshot->parent, ADMIN_DROP_SNAPSHOT, slice_str(snapshot->name));
}

int delete_snapshot(struct rpc_call *call, const void *request, void *response)
{
    const struct schema *snapshot;
    int rc = find_snapshot(call, ((const Pb__SnapshotRequest *)request)->snapshot->name, &snapshot);

    (void)response;
    if (rc == 0)
        rc = drop_snapshot(call->session, snapshot);
    if (rc == 0)
        drop_left_overs(call->session);
    schema_unref(snapshot);
    return rc;
}

/* A restore leaves a snapshot of what it replaced. HBase's clients take and drop their own. */
static int drop_undo_snapshot(struct session *session, uint64_t table)
{
    struct schema_list snapshots = {0};
    const struct schema *newest = NULL;
    int rc = add_snapshots(session->store, table, &snapshots);

    for (size_t i = 0; i < snapshots.count; i++) {
        const struct schema *snapshot = snapshots.items[i];

        if (slice_starts_with(slice_str(snapshot->name), SLICE(UNDO_SNAPSHOT_PREFIX)) &&
            (!newest || snapshot->id > newest->id))
            newest = snapshot;
    }
    if (rc == 0 && newest)
        rc = drop_snapshot(session, newest);
    schema_list_release(&snapshots);
    return rc;
}

static int restore(struct session *session, uint64_t table, const struct schema *snapshot)
{
    char argument[TABLE_NAME_MAX + 24];

    snprintf(argument, sizeof(argument), "%" PRIu64 "/%s", snapshot->parent, snapshot->name);

    int rc = session_admin(session, table, ADMIN_RESTORE,
                           slice_str(snapshot->parent == table ? snapshot->name : argument));
    return rc < 0 ? rc : drop_undo_snapshot(session, table);
}

static int restore_in_place(struct session *session, const struct schema *table,
                            const struct schema *snapshot)
{
    int rc = require_disabled(table);

    return rc < 0 ? rc : restore(session, table->id, snapshot);
}

struct clone_request {
    struct slice name;
    const struct schema *snapshot;
};

/* A restore leaves these settings as the table had them, and a new table has none. */
static int finish_clone(struct schema *draft, void *arg)
{
    const struct clone_request *request = arg;

    draft->history.keep_ms = request->snapshot->history.keep_ms;
    draft->keep_changes_ms = request->snapshot->keep_changes_ms;
    draft->keep_changes_size = request->snapshot->keep_changes_size;
    return schema_set_name(draft, request->name);
}

/* A new table that is restored from the snapshot shares its files, so no cell is copied. */
static int clone_as(struct rpc_call *call, struct slice name, const struct schema *snapshot)
{
    struct session *session = call->session;
    const struct schema *clone = NULL;
    struct schema *draft = NULL;
    struct error outcome;
    int rc = admin_draft_table(call, name, &draft);

    if (rc < 0)
        return rc;
    draft->salt = snapshot->salt;
    if ((rc = schema_set_name(draft, UNFINISHED_CLONE)) == 0)
        rc = session_create(session, draft);
    if (rc == 0)
        rc = store_find(session->store, 0, UNFINISHED_CLONE, &clone);
    if (rc == 0)
        rc = restore(session, clone->id, snapshot);
    if (rc == 0)
        rc = session_alter(session, clone->id, finish_clone,
                           &(struct clone_request){name, snapshot});
    schema_unref(clone);
    schema_unref(draft);
    if (rc == 0)
        return 0;
    error_save(&outcome, rc);
    drop_left_overs(session);
    return error_raise(&outcome);
}

/* One call does both: it clones if the table does not exist. */
int restore_snapshot(struct rpc_call *call, const void *request, void *response)
{
    const Pb__Snapshot *wanted = ((const Pb__SnapshotRequest *)request)->snapshot;
    const struct schema *snapshot, *table = NULL;
    int rc = find_snapshot(call, wanted->name, &snapshot);

    if (rc != 0) {
        schema_unref(snapshot);
        return rc;
    }
    rc = admin_open_table(call, table_of(wanted), &table);
    if (rc == 0)
        rc = restore_in_place(call->session, table, snapshot);
    else if (rc == -E_TABLE_NOT_FOUND)
        rc = clone_as(call, table_of(wanted), snapshot);
    schema_unref(table);
    schema_unref(snapshot);
    return procedure_done(response, rc);
}
