/*
 * A snapshot is a read-only table that belongs to another and lists the same store files. They are
 * immutable and counted, so nothing is copied, and they last as long as either table needs them.
 */
#include <inttypes.h>
#include <stdio.h>

#include "engine/local/admin/admin.h"

enum {
    STAMPED_NAME_SIZE = 64
};

struct snapshot_edit {
    uint64_t table;
    struct slice name;
    struct local *local; /* for its clock */
};

/* Adds a table with this schema, and the regions and files of `model`, which is fully flushed. */
static int put_clone(struct catalog *draft, const struct table *model, struct schema *schema,
                     struct table_runtime *runtime)
{
    int rc = admit_schema(draft, schema);

    if (rc < 0)
        return rc;

    struct table *table = table_new(schema, runtime);
    rc = catalog_put(draft, table);
    for (size_t i = 0; i < model->region_count && rc == 0; i++) {
        const struct region *region = model->regions[i];

        rc = table_insert_region(table, i, region_new(region->runtime->rows, region->family_count));
        for (size_t j = 0; j < region->family_count && rc == 0; j++)
            rc = family_store_add_files(&table->regions[i]->family_stores[j],
                                        &region->family_stores[j]);
    }
    return rc;
}

static int check_name(struct slice name)
{
    if (table_name_check(name) == 0)
        return 0;
    return fail(EINVAL,
                "'%.*s' cannot name a snapshot: use up to 255 ASCII letters, digits and _, after "
                "the first also . and -",
                SLICE_ARG(name));
}

/* `until_ms` is 0 but for a history snapshot. */
static int put_snapshot(struct catalog *draft, const struct snapshot_edit *request, int64_t now_ms,
                        int64_t until_ms)
{
    const struct table *table = catalog_find_id(draft, request->table);

    if (!table)
        return fail_table_gone();

    struct schema *schema = schema_for_new_table(request->local, table->schema);
    if (!schema)
        return -ENOMEM;
    schema->parent = request->table;
    schema->is_snapshot = true;
    schema->created_ms = now_ms;
    schema->history = table->schema->history;
    schema->history.until_ms = until_ms;

    int rc = schema_set_name(schema, request->name);
    if (rc == 0)
        rc = put_clone(draft, table, schema, NULL);
    schema_unref(schema);
    return rc;
}

static int add_snapshot(struct catalog *draft, void *arg)
{
    const struct snapshot_edit *request = arg;

    return put_snapshot(draft, request, local_clock(request->local), 0);
}

/* The prefix and the first number from `stamp` up that none of the table's children has. */
static struct slice unused_name(const struct catalog *catalog, uint64_t table, const char *prefix,
                                int64_t stamp, char name[static STAMPED_NAME_SIZE])
{
    do
        snprintf(name, STAMPED_NAME_SIZE, "%s%" PRId64, prefix, stamp++);
    while (catalog_find_name(catalog, table, slice_str(name)));
    return slice_str(name);
}

int set_history_window(struct catalog *draft, uint64_t table, struct history_window window)
{
    const struct table *current = catalog_find_id(draft, table);

    if (!current)
        return fail_table_gone();

    struct schema *schema = schema_clone(current->schema);
    if (!schema)
        return -ENOMEM;
    schema->history = window;

    int rc = catalog_set_schema(draft, schema);
    schema_unref(schema);
    return rc;
}

int add_history_snapshot(struct local *local, struct catalog *draft, uint64_t table, int64_t now_ms,
                         uint64_t *snapshot)
{
    char space[STAMPED_NAME_SIZE];
    struct slice name = unused_name(draft, table, "history:", now_ms, space);
    int rc = put_snapshot(draft, &(struct snapshot_edit){table, name, local}, now_ms, now_ms);

    if (rc < 0)
        return rc;
    if (snapshot)
        *snapshot = catalog_find_name(draft, table, name)->schema->id;

    struct history_window window = catalog_find_id(draft, table)->schema->history;
    window.files_from_ms = MAX(window.files_from_ms, now_ms);
    return set_history_window(draft, table, window);
}

int admin_snapshot(struct admin_op *op, struct slice name)
{
    int rc = check_name(name);

    if (rc == 0)
        rc = admin_block_and_flush(op);
    if (rc < 0)
        return rc;
    return local_commit(op->local, add_snapshot,
                        &(struct snapshot_edit){op->schema->id, name, op->local});
}

static int find_snapshot(const struct catalog *catalog, const struct snapshot_edit *request,
                         const struct table **snapshot)
{
    *snapshot = catalog_find_name(catalog, request->table, request->name);
    if (*snapshot && schema_is_named_snapshot((*snapshot)->schema))
        return 0;
    return fail(EINVAL, "there is no snapshot '%.*s'; ls .snapshots lists them",
                SLICE_ARG(request->name));
}

static int keep_what_is_replaced(struct local *local, struct catalog *draft, uint64_t table)
{
    int64_t now_ms = local_clock(local);
    char space[STAMPED_NAME_SIZE];
    struct slice name = unused_name(draft, table, UNDO_SNAPSHOT_PREFIX, now_ms, space);
    int rc = add_snapshot(draft, &(struct snapshot_edit){table, name, local});

    if (rc == 0 && catalog_find_id(draft, table)->schema->history.keep_ms)
        rc = add_history_snapshot(local, draft, table, now_ms, NULL);
    return rc;
}

static int restore(struct catalog *draft, void *arg)
{
    const struct snapshot_edit *request = arg;
    struct snapshot_edit source = *request;
    const struct table *snapshot;

    source.table = restore_source(request->table, &source.name);

    int rc = find_snapshot(draft, &source, &snapshot);
    if (rc == 0)
        rc = keep_what_is_replaced(request->local, draft, request->table);
    if (rc < 0)
        return rc;

    /* The snapshot's families and settings, under the table's identity, permissions and history. */
    const struct table *table = catalog_find_id(draft, request->table);
    const struct schema *own = table->schema;
    if (own->salt != snapshot->schema->salt)
        return fail(EINVAL, "%s and the snapshot differ in their salt", own->name);

    struct schema *schema = schema_with_new_families(snapshot->schema);
    if (!schema)
        return -ENOMEM;
    memcpy(schema->name, own->name, sizeof(own->name));
    schema->id = own->id;
    schema->parent = own->parent;
    schema->is_snapshot = false;
    schema->created_ms = own->created_ms;
    schema->history = own->history;
    schema->restored_ms = MAX(clock_time_ms(&request->local->clock), own->restored_ms + 1);
    schema->keep_changes_ms = own->keep_changes_ms;
    schema->keep_changes_size = own->keep_changes_size;
    schema->mode = own->mode;
    schema->uid = own->uid;
    schema->gid = own->gid;

    rc =
        schema_set_attribute(schema, DISABLED_ATTRIBUTE, schema_attribute(own, DISABLED_ATTRIBUTE));
    if (rc == 0)
        rc = put_clone(draft, snapshot, schema, table->runtime);
    schema_unref(schema);
    return rc;
}

int admin_restore(struct admin_op *op, struct slice name)
{
    struct snapshot_edit request = {op->schema->id, name, op->local};
    int rc = admin_block_and_flush(op);

    return rc < 0 ? rc : local_commit(op->local, restore, &request);
}

static int remove_snapshot(struct catalog *draft, void *request)
{
    const struct table *snapshot;
    int rc = find_snapshot(draft, request, &snapshot);

    return rc < 0 ? rc : catalog_remove(draft, snapshot->schema->id);
}

int admin_drop_snapshot(struct admin_op *op, struct slice name)
{
    struct snapshot_edit request = {op->schema->id, name, op->local};

    return local_commit(op->local, remove_snapshot, &request);
}
