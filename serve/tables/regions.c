#include "serve/tables/regions.h"

#include <inttypes.h>
#include <md5.h>
#include <xxhash.h>

static void add_usage(struct family_usage *sum, const struct family_usage *usage)
{
    sum->files += usage->files;
    sum->bytes += usage->bytes;
    sum->memstore_bytes += usage->memstore_bytes;
    sum->entries += usage->entries;
}

static void fold_into_one(struct region_list *list)
{
    struct region_info *whole = &list->items[0];

    for (size_t i = 1; i < list->count; i++) {
        whole->reads += list->items[i].reads;
        whole->writes += list->items[i].writes;
        add_usage(&whole->total, &list->items[i].total);
        for (size_t family = 0; family < list->schema->family_count; family++)
            add_usage(&whole->families[family], &list->items[i].families[family]);
    }
    whole->rows = (struct key_range){0};
    list->count = 1;
}

static bool shows_as_one_region(struct session *session, const struct schema *schema)
{
    return schema->salt || session_permit_schema(session, schema, R_OK) < 0;
}

int served_regions(struct session *session, const struct schema *schema, struct region_list *list)
{
    int rc = store_regions(session->store, schema->id, list);

    if (rc == 0 && shows_as_one_region(session, schema))
        fold_into_one(list);
    return rc;
}

int served_regions_through(struct session *session, const struct schema *schema, struct slice row,
                           size_t count, struct region_list *list)
{
    return shows_as_one_region(session, schema)
               ? served_regions(session, schema, list)
               : store_regions_through(session->store, schema->id, row, count, list);
}

/* HBase's ids are times, so this stays within 50 days before the table's creation. */
static uint64_t region_id(const struct schema *schema, struct key_range rows)
{
    uint32_t hash = (uint32_t)XXH3_64bits_withSeed(rows.stop.data, rows.stop.len, schema->id);

    return (uint64_t)MAX(schema->created_ms, UINT32_MAX) - hash;
}

void region_name_format(const struct schema *schema, struct key_range rows, struct buf *out)
{
    char encoded[MD5_DIGEST_STRING_LENGTH];
    size_t start = out->len;

    buf_printf(out, "%s,", schema->name);
    buf_add_slice(out, rows.start);
    buf_printf(out, ",%" PRIu64, region_id(schema, rows));
    if (!out->failed)
        buf_printf(out, ".%s.", MD5Data((uint8_t *)out->data + start, out->len - start, encoded));
}

struct meta_key meta_key_split(struct slice row)
{
    struct meta_key key = {.count = 1};

    if (!slice_cut(&row, ',', &key.parts[0]))
        return key;

    const char *comma = row.len ? memrchr(row.data, ',', row.len) : NULL;
    key.parts[key.count++] = comma ? slice_head(row, (size_t)(comma - row.data)) : row;
    if (comma)
        key.parts[key.count++] = slice_tail(row, key.parts[1].len + 1);
    return key;
}

Pb__RegionInfo *region_to_pb(struct arena *arena, const struct schema *schema,
                             struct key_range rows)
{
    Pb__RegionInfo *region = PB_NEW(arena, region_info);
    Pb__TableName *table = table_name_new(arena, schema ? schema->name : META_TABLE);

    if (!region || !table || arena_keep(arena, &rows.start) < 0 ||
        arena_keep(arena, &rows.stop) < 0)
        return NULL;
    region->id = schema ? region_id(schema, rows) : 1;
    region->table = table;
    PB_SET(region, start_key, pb_bytes(rows.start));
    PB_SET(region, end_key, pb_bytes(rows.stop));
    PB_SET(region, offline, false);
    PB_SET(region, split, false);
    PB_SET(region, replica_id, 0);
    return region;
}

static bool is_encoded(const Pb__RegionSpecifier *region)
{
    return region->type == PB__REGION_SPECIFIER__TYPE__ENCODED_NAME;
}

bool region_is_meta(const Pb__RegionSpecifier *region)
{
    struct slice name = pb_slice(region->value);

    return is_encoded(region) ? slice_is(name, META_ENCODED_NAME)
                              : slice_starts_with(name, SLICE(META_TABLE ","));
}

static int find_named_table(struct rpc_call *call, const Pb__RegionSpecifier *region,
                            const struct schema **schema)
{
    struct slice name = pb_slice(region->value);
    struct slice table;

    slice_cut(&name, ',', &table);
    return served_table_find(call, table, schema);
}

/* 1 if the region is in the list. */
static int find_in_list(const struct region_list *list, const Pb__RegionSpecifier *region,
                        size_t *index)
{
    const struct schema *schema = list->schema;
    struct slice wanted = pb_slice(region->value);
    struct buf name = {0};
    int rc = 0;

    for (size_t i = 0; rc == 0 && i < list->count; i++) {
        struct key_range rows = list->items[i].rows;
        struct slice after_table = slice_tail(wanted, MIN(wanted.len, strlen(schema->name) + 1));

        if (!is_encoded(region) && !slice_starts_with(after_table, rows.start))
            continue;
        buf_clear(&name);
        region_name_format(schema, rows, &name);
        if ((rc = buf_status(&name)) < 0)
            break;

        struct slice encoded =
            slice_of(name.data + name.len - 1 - ENCODED_NAME_LEN, ENCODED_NAME_LEN);
        rc = slice_equal(wanted, is_encoded(region) ? encoded : buf_slice(&name));
        *index = i;
    }
    buf_release(&name);
    return rc;
}

static int find_in_table(struct rpc_call *call, const struct schema *schema,
                         const Pb__RegionSpecifier *region, struct region_list *list, size_t *index)
{
    int rc = served_regions(call->session, schema, list);

    return rc < 0 ? rc : find_in_list(list, region, index);
}

static int not_online(const Pb__RegionSpecifier *region)
{
    return fail(E_NOT_SERVING_REGION, "%.*s is not online", SLICE_ARG(pb_slice(region->value)));
}

static int find_in_any_table(struct rpc_call *call, const Pb__RegionSpecifier *region,
                             struct region_list *list, size_t *index)
{
    struct schema_list tables = {0};
    int rc = store_tables(call->session->store, 0, &tables);

    for (size_t i = 0; rc == 0 && i < tables.count; i++) {
        region_list_release(list);
        rc = find_in_table(call, tables.items[i], region, list, index);
        if (rc == -ENOENT)
            rc = 0; /* dropped meanwhile */
    }
    schema_list_release(&tables);
    return rc;
}

int region_find(struct rpc_call *call, const Pb__RegionSpecifier *region, struct region_list *list,
                size_t *index)
{
    const struct schema *schema = NULL;
    int rc;

    if (is_encoded(region))
        rc = find_in_any_table(call, region, list, index);
    else if ((rc = find_named_table(call, region, &schema)) == 0)
        rc = find_in_table(call, schema, region, list, index);
    schema_unref(schema);
    return rc == 0 ? not_online(region) : MIN(rc, 0);
}

int region_find_rows(struct rpc_call *call, const struct schema *schema,
                     const Pb__RegionSpecifier *region, struct arena *arena, struct key_range *rows)
{
    struct slice start = meta_key_split(pb_slice(region->value)).parts[1];
    struct region_list list = {0};
    size_t index = 0;
    int rc = is_encoded(region) ? served_regions(call->session, schema, &list)
                                : served_regions_through(call->session, schema, start, 1, &list);

    if (rc == 0 && (rc = find_in_list(&list, region, &index)) == 0)
        rc = not_online(region);
    if (rc > 0) {
        *rows = list.items[index].rows;
        rc = arena_keep(arena, &rows->start) < 0 ? -ENOMEM : arena_keep(arena, &rows->stop);
    }
    region_list_release(&list);
    return rc;
}

static int find_table(struct rpc_call *call, const Pb__RegionSpecifier *region,
                      const struct schema **schema)
{
    struct region_list list = {0};
    size_t index;

    if (region_is_meta(region))
        return fail(E_ACCESS_DENIED, META_TABLE " is read-only");
    if (!is_encoded(region))
        return find_named_table(call, region, schema);

    int rc = region_find(call, region, &list, &index);
    if (rc == 0)
        *schema = schema_ref(list.schema);
    region_list_release(&list);
    return rc;
}

int region_open_table(struct rpc_call *call, const Pb__RegionSpecifier *region, int access,
                      const struct schema **schema)
{
    const struct schema *found = NULL;
    int rc = find_table(call, region, &found);

    if (rc < 0)
        return rc;
    rc = session_permit_schema(call->session, found, access);
    if (rc == 0 && served_table_is_disabled(found))
        rc = fail(E_TABLE_NOT_ENABLED, "%s is disabled.", found->name);
    if (rc < 0)
        schema_unref(found);
    else
        *schema = found;
    return rc;
}
