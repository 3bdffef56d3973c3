/* Creating, altering, emptying and dropping tables. None of these calls is ever sent twice. */
#include "engine/base/task.h"
#include "engine/hbase/cluster.h"
#include "engine/hbase/tables/translate.h"
#include "engine/hbase/wire/request.h"
#include "engine/hbase/wire/results.h"
#include "engine/splits.h"

static int run_and_release(struct cluster *cluster, struct call *call)
{
    int rc = call_run(call, cluster->gateway, 0);

    call_release(call);
    return rc;
}

static int run_on_table(struct cluster *cluster, const char *method, const struct schema *schema)
{
    struct call call = {0};

    table_name_encode(slice_str(schema->name), call_begin(&call, method, CALL_ONCE), 1);
    return run_and_release(cluster, &call);
}

/* HBase refuses a descriptor mostly for a setting outside its own limits. */
static int blame_settings(int rc)
{
    return rc == -EREFUSED ? -EINVAL : rc;
}

/* A refusal mostly means that it exists. If not, creating the table will fail and say more. */
static int ensure_namespace(struct cluster *cluster, struct slice table_name)
{
    struct call call = {0};
    struct slice namespace;

    if (!slice_cut(&table_name, ':', &namespace))
        return 0;

    struct buf *out = call_begin(&call, "createNamespace", CALL_IDEMPOTENT);
    thrift_struct(out, 1);
    thrift_binary(out, 1, namespace);
    thrift_end(out);

    int rc = run_and_release(cluster, &call);
    return rc == -EREFUSED ? 0 : rc;
}

static int send_create(struct cluster *cluster, const struct descriptor *descriptor,
                       const struct schema *draft)
{
    struct call call = {0};
    struct split_keys splits;
    int rc = split_keys_for(&splits, draft);

    if (rc < 0)
        return rc;

    struct buf *out = call_begin(&call, "createTable", CALL_ONCE);
    descriptor_encode(descriptor, out, 1);

    size_t list = thrift_list(out, 2, THRIFT_BINARY);
    for (size_t i = 0; i < splits.count; i++) {
        thrift_count(out, list);
        thrift_add_binary(out, splits.keys[i]);
    }
    split_keys_release(&splits);
    return run_and_release(cluster, &call);
}

static int create_from(struct cluster *cluster, const struct schema *draft)
{
    struct descriptor descriptor = {.name = slice_str(draft->name)};
    struct schema *dated = schema_clone(draft);

    if (!dated)
        return -ENOMEM;
    dated->created_ms = store_now_ms(&cluster->store);

    int rc = descriptor_update(&descriptor, NULL, dated);
    if (rc == 0)
        rc = ensure_namespace(cluster, descriptor.name);
    if (rc == 0)
        rc = send_create(cluster, &descriptor, dated);
    descriptor_release(&descriptor);
    schema_unref(dated);
    return rc;
}

int cluster_create(struct store *store, const struct schema *draft, uint64_t *table)
{
    struct cluster *cluster = cluster_of(store);
    struct slice name = slice_str(draft->name);
    const struct schema *schema;
    struct error refusal;

    if (draft->parent)
        return fail(EOPNOTSUPP, "HBase cannot write two tables atomically, so a table on a "
                                "cluster cannot have an index");
    if (!roster_admits(name))
        return fail(EINVAL,
                    "HBase reserves the name zookeeper, and the namespaces hbase and default");

    int rc = schema_check(draft);
    if (rc == 0)
        rc = create_from(cluster, draft);
    if (rc < 0 && rc != -EREFUSED)
        return rc;
    error_save(&refusal, blame_settings(rc));

    rc = roster_fetch(&cluster->roster, name, &schema, NULL);
    if (rc < 0)
        return refusal.code ? error_raise(&refusal) : rc;
    *table = schema->id;
    schema_unref(schema);
    return refusal.code ? fail(EEXIST, "the table %s exists", draft->name) : 0;
}

/*
 * Any writer may add a family, so this is done by calls that leave the rest alone. With a whole
 * descriptor, two mounts that each add one at once would drop the other's, and its data.
 */
static int add_family(struct cluster *cluster, const struct descriptor *descriptor,
                      const struct family *family, bool has_placeholder)
{
    struct call call = {0};
    struct buf *out = call_begin(&call, "addColumnFamily", CALL_ONCE);

    table_name_encode(descriptor->name, out, 1);
    family_descriptor_encode(descriptor_family(descriptor, slice_str(family->name)), out, 2);

    int rc = run_and_release(cluster, &call);
    if (rc < 0 || !has_placeholder)
        return rc;

    /* The placeholder does no harm if it stays. */
    out = call_begin(&call, "deleteColumnFamily", CALL_ONCE);
    table_name_encode(descriptor->name, out, 1);
    thrift_binary(out, 2, SLICE(PLACEHOLDER_FAMILY));
    run_and_release(cluster, &call);
    return 0;
}

/* Without `except`, if that is given. */
static void describe(const struct schema *schema, const struct family *except, struct buf *out)
{
    struct schema *copy = schema_clone(schema);

    if (!copy) {
        out->failed = true;
        return;
    }
    if (except)
        schema_drop_family(copy, slice_str(except->name));
    schema_format(copy, NULL, out);
    buf_printf(out, "%o %u %u\n%s", copy->mode, copy->uid, copy->gid,
               copy->attributes ? copy->attributes : "");
    schema_unref(copy);
}

/* 1 if `draft`, less the family `except`, is the same as `old`. */
static int is_same_but_for(const struct schema *old, const struct schema *draft,
                           const struct family *except)
{
    struct buf before = {0};
    struct buf after = {0};

    describe(old, NULL, &before);
    describe(draft, except, &after);

    int rc = before.failed || after.failed ? -ENOMEM
                                           : slice_equal(buf_slice(&before), buf_slice(&after));
    buf_release(&before);
    buf_release(&after);
    return rc;
}

static int send_changes(struct cluster *cluster, struct descriptor *descriptor,
                        const struct schema *old, const struct schema *draft)
{
    bool has_placeholder = descriptor_family(descriptor, SLICE(PLACEHOLDER_FAMILY));
    const struct family *added = NULL;
    struct call call = {0};

    if (strcmp(old->name, draft->name) != 0)
        return fail(EOPNOTSUPP,
                    "HBase cannot rename a table; copy it with: rowfs export %s "
                    "--format cells | rowfs import %s -",
                    old->name, draft->name);
    for (size_t i = 0; i < draft->family_count; i++) {
        if (draft->families[i].id == 0)
            added = &draft->families[i];
    }

    int rc = descriptor_update(descriptor, old, draft);
    if (rc == 0)
        rc = is_same_but_for(old, draft, added);
    if (rc < 0)
        return rc;
    if (rc)
        return added ? add_family(cluster, descriptor, added, has_placeholder) : 0;
    descriptor_encode(descriptor, call_begin(&call, "modifyTable", CALL_ONCE), 1);
    return run_and_release(cluster, &call);
}

static int alter_once(struct cluster *cluster, const struct schema **schema, schema_edit *edit,
                      void *arg)
{
    struct descriptor descriptor;
    struct schema *draft = NULL;
    int rc = roster_refresh(&cluster->roster, schema, &descriptor);

    if (rc >= 0) {
        draft = schema_clone(*schema);
        rc = draft ? edit(draft, arg) : -ENOMEM;
    }
    if (rc >= 0)
        rc = schema_check(draft);
    if (rc >= 0)
        rc = send_changes(cluster, &descriptor, *schema, draft);
    schema_unref(draft);
    descriptor_release(&descriptor);
    return rc;
}

int cluster_alter(struct store *store, uint64_t table, schema_edit *edit, void *arg)
{
    struct cluster *cluster = cluster_of(store);
    const struct schema *schema;
    int rc = roster_schema(&cluster->roster, table, &schema);

    if (rc < 0)
        return rc;
    task_lock(&cluster->tables_lock);
    rc = alter_once(cluster, &schema, edit, arg);

    /* Another client may have added the same family a moment earlier. */
    if (rc == -EREFUSED)
        rc = alter_once(cluster, &schema, edit, arg);
    if (rc == 0)
        rc = roster_refresh(&cluster->roster, &schema, NULL);
    pthread_mutex_unlock(&cluster->tables_lock);
    schema_unref(schema);
    return blame_settings(rc);
}

/* Whether any family, shown or not, has a cell; with `family`, whether that has even a deleted one.
 */
static int has_cells(struct cluster *cluster, const struct schema *schema,
                     const struct family *family)
{
    struct call call = {0};
    struct selection selection = {
        .schema = family ? schema : &(struct schema){0},
        .only_family = slice_str(family ? family->name : ""),
        .raw = family != NULL,
    };
    struct buf *out = call_begin(&call, "getScannerResults", CALL_READS);

    filter_first_cell(&selection.filter);
    filter_sizes_only(&selection.filter);
    thrift_binary(out, 1, slice_str(schema->name));
    request_page(out, &(struct page_request){.results = 1}, &selection);

    int rc = call_run(&call, cluster->gateway, FIELD(0, LIST));
    if (rc == 0)
        rc = thrift_read_list(&call.result, THRIFT_STRUCT) ? 1 : reply_status(&call.result);
    call_release(&call);
    return rc;
}

static int check_empty(struct cluster *cluster, const struct schema *schema)
{
    int rc = has_cells(cluster, schema, NULL);

    for (size_t i = 0; i < schema->family_count && rc == 0; i++) {
        if (schema->families[i].retention.keep_deleted_ms)
            rc = has_cells(cluster, schema, &schema->families[i]);
    }
    if (rc <= 0)
        return rc;
    return fail(ENOTEMPTY, "the table %s has rows or kept deletes; to drop it, use rowfs drop",
                schema->name);
}

static int send_truncate(struct cluster *cluster, const struct schema *schema)
{
    struct call call = {0};
    struct buf *out = call_begin(&call, "truncateTable", CALL_ONCE);

    table_name_encode(slice_str(schema->name), out, 1);
    thrift_bool(out, 2, true); /* preserveSplits */
    return run_and_release(cluster, &call);
}

/* HBase empties or drops a table only while it is disabled. Truncating enables it again. */
static int clear_table(struct cluster *cluster, const struct schema *schema, bool drop)
{
    struct error refusal;

    /* If it refuses, either the table is disabled already or the next call is refused too. */
    int disabling = run_on_table(cluster, "disableTable", schema);
    if (disabling < 0 && disabling != -EREFUSED)
        return disabling;

    int rc = drop ? run_on_table(cluster, "deleteTable", schema) : send_truncate(cluster, schema);
    if (rc == 0 && drop)
        roster_forget(&cluster->roster, schema);
    if (rc != -EREFUSED || disabling < 0)
        return rc;
    error_save(&refusal, rc);
    run_on_table(cluster, "enableTable", schema);
    return error_raise(&refusal);
}

static int check_verb(enum admin_verb verb)
{
    switch (verb) {
    case ADMIN_TRUNCATE:
    case ADMIN_DROP:
    case ADMIN_DROP_IF_EMPTY:
        return 0;
    case ADMIN_SNAPSHOT:
    case ADMIN_RESTORE:
    case ADMIN_DROP_SNAPSHOT:
        return fail(EOPNOTSUPP, "HBase's gateway offers no snapshots; use the HBase shell");
    default:
        return fail(EOPNOTSUPP, "HBase's gateway cannot flush, compact, split or merge; the "
                                "cluster does so by itself, or use the HBase shell");
    }
}

int cluster_admin(struct store *store, uint64_t table, enum admin_verb verb, struct slice argument)
{
    struct cluster *cluster = cluster_of(store);
    const struct schema *schema;
    int rc = check_verb(verb);

    (void)argument;
    if (rc == 0)
        rc = roster_schema(&cluster->roster, table, &schema);
    if (rc < 0)
        return rc;

    task_lock(&cluster->tables_lock);
    rc = roster_refresh(&cluster->roster, &schema, NULL);
    if (rc == 0 && verb == ADMIN_DROP_IF_EMPTY)
        rc = check_empty(cluster, schema);
    if (rc == 0)
        rc = clear_table(cluster, schema, verb != ADMIN_TRUNCATE);
    pthread_mutex_unlock(&cluster->tables_lock);
    schema_unref(schema);
    return rc == -EREFUSED ? -EIO : rc;
}
