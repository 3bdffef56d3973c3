#include "serve/data/get.h"

#include "serve/tables/regions.h"

int read_row(struct rpc_call *call, const struct schema *schema, struct slice row,
             struct read_request request, struct buf *block, size_t *count)
{
    struct row_reader reader;
    struct row_part part = {0};
    size_t start = block->len;

    if (row.len == 0)
        return fail(EINVAL, "a row key cannot be empty");
    request.bounds = (struct row_bounds){row, row, true, true};
    request.is_one_row = true;

    int rc = row_reader_open(&reader, call, &call->arena, schema, &request);
    if (rc == 0)
        rc = row_reader_next(&reader, &(struct read_limits){0}, block, &part);
    row_reader_close(&reader);
    if (rc < 0)
        block->len = start;
    *count = part.cells;
    return rc;
}

int get_row(struct rpc_call *call, const struct schema *schema, const Pb__Get *get,
            Pb__Result **result)
{
    size_t start = call->cells_out.len;
    size_t count;

    /* This class is what makes asynchbase look for its regions with a scan instead. */
    if (get->closest_row_before)
        return fail(E_UNKNOWN_PROTOCOL,
                    "rowfs does not support closest_row_before; scan in reverse");

    int rc =
        read_row(call, schema, pb_slice(get->row), READ_REQUEST_OF(get), &call->cells_out, &count);
    if (rc < 0)
        return served_table_outcome(call, schema, rc);
    if (get->existence_only)
        call->cells_out.len = start;
    *result = result_since(call, start, get->existence_only ? 0 : count);
    if (!*result)
        return -ENOMEM;
    if (get->existence_only)
        PB_SET(*result, exists, count > 0);
    return 0;
}

int run_get(struct rpc_call *call, const void *request, void *response)
{
    const Pb__GetRequest *get = request;
    const struct schema *schema = NULL;
    int rc = region_is_meta(get->region) ? 0 : region_open_table(call, get->region, R_OK, &schema);

    /* An older client ignores the cell block of this one call, and would see an empty row. */
    if (call->client_release < HBASE_RELEASE(1, 3))
        call->uses_cell_blocks = false;
    if (rc == 0)
        rc = get_row(call, schema, get->get, &((Pb__GetResponse *)response)->result);
    schema_unref(schema);
    return rc;
}
