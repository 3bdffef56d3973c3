#include "serve/tables/table.h"

#define DEFAULT_NAMESPACE SLICE("default")

int table_name_from_pb(struct arena *arena, const Pb__TableName *name, struct slice *stored)
{
    struct slice space = pb_slice(name->space);
    struct slice qualifier = pb_slice(name->qualifier);

    *stored = qualifier;
    if (space.len == 0 || slice_equal(space, DEFAULT_NAMESPACE))
        return 0;

    char *joined = arena_alloc(arena, space.len + 1 + qualifier.len);
    if (!joined)
        return -ENOMEM;
    slice_copy(slice_copy(slice_copy(joined, space), SLICE(":")), qualifier);
    *stored = slice_of(joined, space.len + 1 + qualifier.len);
    return 0;
}

Pb__TableName table_name_to_pb(struct slice stored)
{
    Pb__TableName name = PB__TABLE_NAME__INIT;
    struct slice first;
    bool has_namespace = slice_cut(&stored, ':', &first);

    name.space = pb_bytes(has_namespace ? first : DEFAULT_NAMESPACE);
    name.qualifier = pb_bytes(has_namespace ? stored : first);
    return name;
}

Pb__TableName *table_name_new(struct arena *arena, const char *stored)
{
    Pb__TableName *name = PB_NEW(arena, table_name);
    const char *kept = arena_string(arena, slice_str(stored));

    if (!name || !kept)
        return NULL;
    *name = table_name_to_pb(slice_str(kept));
    return name;
}

int served_table_find(struct rpc_call *call, struct slice name, const struct schema **schema)
{
    int rc = store_find(call->session->store, 0, name, schema);

    return rc == -ENOENT ? fail(E_TABLE_NOT_FOUND, "%.*s", SLICE_ARG(name)) : rc;
}

int served_table_outcome(struct rpc_call *call, const struct schema *schema, int rc)
{
    const struct schema *current = NULL;
    struct error failure;

    if (!schema || (rc != -ENOENT && rc != -EINVAL && rc != -EREVOKED))
        return rc;
    error_save(&failure, rc);

    bool is_same =
        store_schema(call->session->store, schema->id, &current) == 0 && current == schema;
    schema_unref(current);
    return is_same
               ? error_raise(&failure)
               : fail(E_NOT_SERVING_REGION, "the table %s changed during the call", schema->name);
}

bool served_table_is_disabled(const struct schema *schema)
{
    return schema_attribute(schema, DISABLED_ATTRIBUTE).len > 0;
}
