#include "serve/znodes.h"

#include <inttypes.h>

#include "engine/base/task.h"
#include "serve/proto/registry.pb-c.h"
#include "serve/tables/table.h"

#define SERVERS "/hbase/rs"
#define TABLES "/hbase/table" /* where clients before 2.0 learn whether a table is enabled */

/* HBase puts the writer's name before the message. */
static int set_message(struct znode *node, const void *message)
{
    buf_add_slice(&node->data, SLICE("\xff\0\0\0\5rowfsPBUF"));
    pb_encode(message, &node->data);
    return 0;
}

static void add_child(struct znode *node, const char *name)
{
    buf_printf(&node->children, "%s/", name);
    node->child_count++;
}

static int read_cluster_id(struct znode *node)
{
    Pb__ClusterId message = PB__CLUSTER_ID__INIT;

    message.id = (char *)node->server->cluster_id;
    return set_message(node, &message);
}

static int read_master(struct znode *node)
{
    Pb__ServerName name = server_name_at(node->server, node->address);
    Pb__OneServer message = PB__ONE_SERVER__INIT;

    message.server = &name;
    return set_message(node, &message);
}

static int read_meta_server(struct znode *node)
{
    Pb__ServerName name = server_name_at(node->server, node->address);
    Pb__MetaRegionServer message = PB__META_REGION_SERVER__INIT;

    message.server = &name;
    message.state = PB__META_REGION_SERVER__STATE__OPEN;
    return set_message(node, &message);
}

static int list_servers(struct znode *node)
{
    buf_printf(&node->children, "%s,%u,%" PRId64 "/", node->address->host, node->address->port,
               node->server->start_ms);
    node->child_count = 1;
    return buf_status(&node->children);
}

static int read_server(struct znode *node, struct slice name)
{
    struct znode parent = {node->server, node->address};
    int rc = list_servers(&parent);

    if (rc == 0 && !slice_equal(name, slice_of(parent.children.data, parent.children.len - 1)))
        rc = -ENOENT;
    znode_release(&parent);
    return rc;
}

/* As through RPC, the names of tables are for those who may read the root. */
static int permit_tables(const struct znode *node)
{
    const struct unix_user *user = &node->reader->user;
    struct task task = {user->uid, user->gid, .groups = user->groups,
                        .group_count = user->group_count};

    if (node->reader->refusal.code)
        return -EACCES;

    struct task *before = task_enter(&task);
    int rc = session_permit(node->server->session, 0, R_OK);
    task_enter(before);
    return rc;
}

static int list_tables(struct znode *node)
{
    struct schema_list tables = {0};
    int rc = permit_tables(node);

    if (rc == 0)
        rc = store_tables(node->server->session->store, 0, &tables);
    add_child(node, META_TABLE);
    for (size_t i = 0; rc == 0 && i < tables.count; i++)
        add_child(node, tables.items[i]->name);
    schema_list_release(&tables);
    return rc;
}

static int read_table(struct znode *node, struct slice name)
{
    Pb__TableState message = PB__TABLE_STATE__INIT;
    const struct schema *schema = NULL;
    int rc = permit_tables(node);

    if (rc == 0 && !slice_is(name, META_TABLE))
        rc = store_find(node->server->session->store, 0, name, &schema);
    if (schema && served_table_is_disabled(schema))
        message.state = PB__TABLE_STATE__STATE__DISABLED;
    schema_unref(schema);
    return rc < 0 ? rc : set_message(node, &message);
}

static const struct fixed_node {
    const char *path;
    const char *parent;
    int (*read)(struct znode *node);
} fixed_nodes[] = {
    {"/", ""},
    {"/hbase", "/"},
    {"/hbase/hbaseid", "/hbase", read_cluster_id},
    {"/hbase/master", "/hbase", read_master},
    {"/hbase/meta-region-server", "/hbase", read_meta_server},
    {SERVERS, "/hbase", list_servers},
    {TABLES, "/hbase", list_tables},
};

static int read_fixed(struct znode *node, struct slice path)
{
    int rc = -ENOENT;

    for (size_t i = 0; i < ARRAY_SIZE(fixed_nodes); i++) {
        const struct fixed_node *fixed = &fixed_nodes[i];

        if (slice_is(path, fixed->path))
            rc = fixed->read ? fixed->read(node) : 0;
        if (slice_is(path, fixed->parent))
            add_child(node, strrchr(fixed->path, '/') + 1);
    }
    return rc;
}

int znode_read(struct znode *node, struct slice path)
{
    int rc;

    if (slice_starts_with(path, SLICE(SERVERS "/")))
        rc = read_server(node, slice_tail(path, strlen(SERVERS "/")));
    else if (slice_starts_with(path, SLICE(TABLES "/")))
        rc = read_table(node, slice_tail(path, strlen(TABLES "/")));
    else
        rc = read_fixed(node, path);
    if (rc == 0)
        rc = buf_status(&node->data);
    return rc < 0 ? rc : buf_status(&node->children);
}

void znode_release(struct znode *node)
{
    buf_release(&node->data);
    buf_release(&node->children);
}
