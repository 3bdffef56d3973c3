#include "serve/tables/meta.h"

#include <inttypes.h>

#include "serve/net/big_endian.h"
#include "serve/tables/namespace_table.h"
#include "serve/tables/regions.h"

enum {
    ROW_CELLS_MAX = 6,
    LOOKUP_REGIONS = 16, /* a client that locates a row reads only a few, backwards from it */
};

struct meta_cursor {
    struct cursor cursor;
    struct hbase_server *server;
    struct host_port address;
    struct row_bounds bounds;
    const struct column *columns;
    size_t column_count;

    struct schema_list tables;
    size_t tables_done;
    struct region_list regions; /* of the current table; in a lookup, at first only some */
    size_t rows_left;           /* of those, and the table's own */

    struct buf row;
    struct arena values;
    struct buf value; /* the one being made */
    struct cell cells[ROW_CELLS_MAX];
    size_t cell_count, next_cell;
};

/* By at most their first `depth` parts, in the order of the scan. */
static int compare_keys(const struct meta_cursor *meta, struct meta_key a, struct meta_key b,
                        size_t depth)
{
    int order = 0;

    for (size_t i = 0; i < depth && order == 0; i++) {
        order = (i < a.count) - (i < b.count);
        if (order == 0)
            order = slice_compare(a.parts[i], b.parts[i]);
    }
    return meta->bounds.reversed ? -order : order;
}

/* With `is_prefix`, whether any key that starts with those parts may be within the bounds. */
static bool is_in_bounds(const struct meta_cursor *meta, struct meta_key key, bool is_prefix)
{
    const struct row_bounds *bounds = &meta->bounds;
    size_t depth = is_prefix ? key.count : ARRAY_SIZE(key.parts);
    int to_start =
        bounds->start.len ? compare_keys(meta, key, meta_key_split(bounds->start), depth) : 1;
    int to_stop =
        bounds->stop.len ? compare_keys(meta, key, meta_key_split(bounds->stop), depth) : -1;

    return (to_start > 0 || (to_start == 0 && (is_prefix || bounds->includes_start))) &&
           (to_stop < 0 || (to_stop == 0 && (is_prefix || bounds->includes_stop)));
}

/* Takes the value from `meta->value`, which keeps any failure. */
static void add_cell(struct meta_cursor *meta, const char *family, const char *qualifier)
{
    struct cell cell = {buf_slice(&meta->row),   slice_str(family), slice_str(qualifier),
                        buf_slice(&meta->value), meta->value.len,   meta->server->start_ms};

    if (arena_keep(&meta->values, &cell.value) < 0)
        meta->value.failed = true;
    else if (columns_include(meta->columns, meta->column_count, cell.family, cell.qualifier))
        meta->cells[meta->cell_count++] = cell;
    meta->value.len = 0;
}

static int make_state_row(struct meta_cursor *meta)
{
    Pb__TableState state = PB__TABLE_STATE__INIT;

    if (served_table_is_disabled(meta->regions.schema))
        state.state = PB__TABLE_STATE__STATE__DISABLED;
    pb_encode(&state, &meta->value);
    add_cell(meta, "table", "state");
    return buf_status(&meta->value);
}

static int make_region_row(struct meta_cursor *meta, struct key_range rows)
{
    const Pb__RegionInfo *region = region_to_pb(&meta->values, meta->regions.schema, rows);
    int64_t start_ms = meta->server->start_ms;
    struct buf *value = &meta->value;

    if (!region)
        return -ENOMEM;
    buf_add_str(value, "PBUF");
    pb_encode(region, value);
    add_cell(meta, "info", "regioninfo");
    buf_add_big_endian(value, (uint64_t)start_ms, 8);
    add_cell(meta, "info", "seqnumDuringOpen");
    host_port_format(&meta->address, value);
    add_cell(meta, "info", "server");
    buf_add_big_endian(value, (uint64_t)start_ms, 8);
    add_cell(meta, "info", "serverstartcode");
    buf_printf(value, "%s,%u,%" PRId64, meta->address.host, meta->address.port, start_ms);
    add_cell(meta, "info", "sn");
    buf_add_str(value, served_table_is_disabled(meta->regions.schema) ? "CLOSED" : "OPEN");
    add_cell(meta, "info", "state");
    return buf_status(value);
}

/* Leaves no cells if the row is out of bounds. */
static int make_next_row(struct meta_cursor *meta)
{
    const struct schema *schema = meta->regions.schema;
    size_t left = --meta->rows_left;
    size_t index = meta->bounds.reversed ? left : meta->regions.count - left;
    struct key_range rows = index ? meta->regions.items[index - 1].rows : (struct key_range){0};

    meta->cell_count = meta->next_cell = 0;
    arena_clear(&meta->values);
    buf_clear(&meta->row);
    if (index == 0)
        buf_add_str(&meta->row, schema->name);
    else if (is_in_bounds(meta, (struct meta_key){{slice_str(schema->name), rows.start}, 2}, true))
        region_name_format(schema, rows, &meta->row);
    if (meta->row.len == 0 || !is_in_bounds(meta, meta_key_split(buf_slice(&meta->row)), false))
        return buf_status(&meta->row);
    return index ? make_region_row(meta, rows) : make_state_row(meta);
}

/* Replaces the regions that a lookup has read with all those below them. */
static int list_lower_regions(struct meta_cursor *meta)
{
    struct slice lowest = meta->regions.items[0].rows.start;
    struct region_list lower = {0};
    int rc = served_regions_through(meta->server->session, meta->regions.schema, lowest, SIZE_MAX,
                                    &lower);

    if (rc < 0) {
        meta->rows_left = 0;
        return rc == -ENOENT ? 0 : rc;
    }
    lower.count -= slice_equal(lower.items[lower.count - 1].rows.start, lowest);
    region_list_release(&meta->regions);
    meta->regions = lower;
    meta->rows_left = 1 + lower.count;
    return 0;
}

static int enter_next_table(struct meta_cursor *meta)
{
    size_t done = meta->tables_done++;
    const struct schema *schema =
        meta->tables.items[meta->bounds.reversed ? meta->tables.count - 1 - done : done];

    if (!is_in_bounds(meta, meta_key_split(slice_str(schema->name)), true))
        return 0;
    region_list_release(&meta->regions);

    struct session *session = meta->server->session;
    struct meta_key start = meta_key_split(meta->bounds.start);
    int rc = meta->bounds.reversed && slice_is(start.parts[0], schema->name)
                 ? served_regions_through(session, schema, start.parts[1], LOOKUP_REGIONS,
                                          &meta->regions)
                 : served_regions(session, schema, &meta->regions);
    if (rc == 0)
        meta->rows_left = 1 + meta->regions.count;
    return rc == -ENOENT ? 0 : rc;
}

static int advance(struct meta_cursor *meta)
{
    if (meta->rows_left == 0)
        return enter_next_table(meta);
    if (meta->rows_left == 1 && meta->regions.items[0].rows.start.len)
        return list_lower_regions(meta);
    return make_next_row(meta);
}

static int meta_next(struct cursor *cursor, struct cell *cell)
{
    struct meta_cursor *meta = container_of(cursor, struct meta_cursor, cursor);

    while (meta->next_cell == meta->cell_count) {
        if (meta->rows_left == 0 && meta->tables_done == meta->tables.count)
            return 0;

        int rc = advance(meta);
        if (rc < 0)
            return rc;
    }
    *cell = meta->cells[meta->next_cell++];
    return 1;
}

static void meta_skip_row(struct cursor *cursor)
{
    struct meta_cursor *meta = container_of(cursor, struct meta_cursor, cursor);

    meta->next_cell = meta->cell_count;
}

static void meta_close(struct cursor *cursor)
{
    struct meta_cursor *meta = container_of(cursor, struct meta_cursor, cursor);

    schema_list_release(&meta->tables);
    region_list_release(&meta->regions);
    buf_release(&meta->row);
    buf_release(&meta->value);
    arena_release(&meta->values);
    free(meta);
}

/* Only the one, if both bounds are in the same table. */
static int list_tables(struct store *store, const struct row_bounds *bounds,
                       struct schema_list *tables)
{
    struct slice name = meta_key_split(bounds->start).parts[0];
    const struct schema *schema;

    if (name.len == 0 || !slice_equal(name, meta_key_split(bounds->stop).parts[0]))
        return store_tables(store, 0, tables);

    int rc = store_find(store, 0, name, &schema);
    if (rc < 0)
        return rc == -ENOENT ? 0 : rc;
    rc = schema_list_add(tables, schema);
    schema_unref(schema);
    return rc;
}

int meta_scan(struct rpc_call *call, const struct row_bounds *bounds, const struct column *columns,
              size_t column_count, struct cursor **cursor)
{
    static const struct cursor_ops ops = {meta_next, meta_skip_row, meta_close};
    struct meta_cursor *meta = mem_alloc(sizeof(*meta));

    if (!meta)
        return -ENOMEM;
    *meta =
        (struct meta_cursor){{&ops}, call->server, *call->address, *bounds, columns, column_count};

    /* If this client may not create it, it finds no such table. */
    if (slice_equal(meta_key_split(bounds->start).parts[0], NAMESPACE_TABLE))
        (void)namespace_table_ensure(call->session);

    int rc = session_permit(call->session, 0, R_OK);
    if (rc == 0)
        rc = list_tables(call->session->store, bounds, &meta->tables);
    if (rc < 0)
        meta_close(&meta->cursor);
    else
        *cursor = &meta->cursor;
    return rc;
}
