/*
 * Changing a schema. Retention is applied as cells are read, so tightening it needs no work. But
 * before it is loosened, what the old rule hides must really be dropped, or it would come back.
 */
#include "engine/local/admin/admin.h"

#include "engine/base/report.h"
#include "engine/local/work/compact.h"

static bool is_loosened(const struct family *before, const struct schema *after)
{
    int index = schema_family_index(after, slice_str(before->name));

    if (index < 0 || after->families[index].id != before->id)
        return false;

    const struct retention *old = &before->retention;
    const struct retention *new = &after->families[index].retention;
    return new->versions > old->versions || new->ttl_ms > old->ttl_ms ||
           new->keep_deleted_ms > old->keep_deleted_ms ||
           (new->min_versions > old->min_versions && old->ttl_ms != FOREVER);
}

static struct run choose_loosened(const struct place *place, int64_t now_ms, const void *after)
{
    if (!is_loosened(place->family, after) || policy_is_tidy(place, now_ms))
        return (struct run){0};
    return policy_major(place->shelf);
}

static int drop_what_is_hidden(struct admin_session *session, const struct schema *after)
{
    bool loosens = false;

    for (size_t i = 0; i < session->schema->family_count; i++)
        loosens |= is_loosened(&session->schema->families[i], after);
    if (!loosens)
        return 0;

    int rc = admin_settle(session);
    if (rc < 0)
        return rc;
    session->anchor->life->clock_held_at_ms = local_clock(session->local);
    return compact_table(session->local, after->id, choose_loosened, after);
}

static int put_schema(struct local *local, struct catalog *draft, void *arg)
{
    struct schema *schema = arg;
    struct table *table;
    int rc = catalog_edit_table(draft, schema->id, &table);

    (void)local;
    if (rc == 0)
        rc = admit_schema(draft, schema);
    return rc < 0 ? rc : table_set_schema(table, schema);
}

/* The change stands whatever happens here, since the compactor would see to it later anyway. */
static void load_in_memory_families(struct local *local, uint64_t id)
{
    struct table *table;

    if (local_table(local, id, &table) == 0 && settle_residency(table) < 0)
        report(LOG_WARNING, "cannot load %s into memory: %s", table->schema->name, error_message());
    table_unref(table);
}

static int alter(struct admin_session *session, struct schema *draft, schema_edit *edit, void *arg)
{
    int rc = draft->is_snapshot ? fail(EROFS, "a snapshot cannot be changed") : edit(draft, arg);

    if (rc >= 0)
        rc = schema_check(draft);
    if (rc == 0)
        rc = drop_what_is_hidden(session, draft);
    if (rc == 0)
        rc = local_commit(session->local, put_schema, draft);
    session->anchor->life->clock_held_at_ms = FOREVER;
    return rc;
}

int local_alter(struct store *store, uint64_t table, schema_edit *edit, void *arg)
{
    struct admin_session session;
    int rc = admin_begin(&session, local_of(store), table);

    if (rc < 0)
        return rc;

    struct schema *draft = schema_clone(session.schema);
    rc = admin_end(&session, draft ? alter(&session, draft, edit, arg) : -ENOMEM);
    schema_unref(draft);
    if (rc == 0)
        load_in_memory_families(local_of(store), table);
    return rc;
}
