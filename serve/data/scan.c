#include "serve/data/scan.h"

#include <inttypes.h>

#include "serve/data/scanners.h"
#include "serve/tables/regions.h"

#define SCAN_REPLY_BYTES_MAX (100 * MIB)
#define SCAN_REPLY_BYTES_DEFAULT (2 * MIB)

/* Small enough to stay in the CPU's cache while a client copies and decodes it. */
#define READ_AHEAD_BYTES (256 * KIB)

static struct row_bounds bounds_of(const Pb__Scan *scan)
{
    struct slice start = pb_slice(scan->start_row);
    struct slice stop = pb_slice(scan->stop_row);

    /* Clients from before the flag ask for one row by giving it as both bounds. */
    bool includes_stop =
        scan->has_include_stop_row ? scan->include_stop_row : slice_equal(start, stop);
    return (struct row_bounds){start, stop, scan->include_start_row, includes_stop, scan->reversed};
}

static int start_scan(struct rpc_call *call, struct open_scanner *scanner)
{
    /* The scanner outlives the call, so it needs its own copy of the request. */
    scanner->opening = pb_decode(&scanner->arena, &pb__scan_request__descriptor, call->parameter);
    if (!scanner->opening)
        return -ENOMEM;

    const Pb__RegionSpecifier *region = scanner->opening->region;
    const Pb__Scan *scan = scanner->opening->scan;
    if (!region || !scan)
        return fail(EINVAL, "a scan needs either a scanner's id, or a region and what to read");

    struct read_request request = READ_REQUEST_OF(scan);
    const struct schema *schema = NULL;
    int rc = 0;
    request.bounds = bounds_of(scan);
    if (!region_is_meta(region) && (rc = region_open_table(call, region, R_OK, &schema)) == 0)
        rc = region_find_rows(call, schema, region, &scanner->arena, &request.region);
    if (rc == 0)
        rc = row_reader_open(&scanner->reader, call, &scanner->arena, schema, &request);
    rc = served_table_outcome(call, schema, rc);
    schema_unref(schema);
    return rc;
}

static int resume_scan(struct rpc_call *call, const struct open_scanner *scanner)
{
    const Pb__RegionSpecifier *region = scanner->opening->region;
    const struct schema *schema = NULL;
    int rc = region_is_meta(region) ? 0 : region_open_table(call, region, R_OK, &schema);

    if (schema && schema->id != scanner->reader.scan.table)
        rc = fail(E_NOT_SERVING_REGION, "the table %s has been replaced", schema->name);
    schema_unref(schema);
    return rc;
}

static int check_sequence(struct open_scanner *scanner, const Pb__ScanRequest *request)
{
    if (!request->has_call_sequence)
        return 0;
    if (request->call_sequence != scanner->next_sequence)
        return fail(E_OUT_OF_ORDER_SCANNER, "expected call %" PRIu64 " of the scan, not %" PRIu64,
                    scanner->next_sequence, request->call_sequence);
    scanner->next_sequence++;
    return 0;
}

static size_t page_bytes(const Pb__Scan *scan)
{
    return (int64_t)scan->max_result_size > 0
               ? (size_t)MIN((int64_t)scan->max_result_size, SCAN_REPLY_BYTES_MAX)
               : SCAN_REPLY_BYTES_DEFAULT;
}

/* Only for a client that takes all that the store returns, and has not asked for large pages. */
static bool may_read_ahead(const struct open_scanner *scanner, const Pb__ScanRequest *request)
{
    return scanner->reader.is_plain && !request->limit_of_rows && !request->wants_metrics &&
           request->has_number_of_rows &&
           page_bytes(scanner->opening->scan) <= SCAN_REPLY_BYTES_DEFAULT;
}

/* A page ends with the row that brings it to this size. Only page_bytes() cuts a row in two. */
static size_t full_page_bytes(const struct open_scanner *scanner, const Pb__ScanRequest *request)
{
    size_t bytes = page_bytes(scanner->opening->scan);

    return may_read_ahead(scanner, request) ? MIN(bytes, (size_t)READ_AHEAD_BYTES) : bytes;
}

static struct read_limits limits_of(const struct rpc_call *call, const Pb__ScanRequest *request,
                                    const Pb__Scan *scan)
{
    int64_t patience_ms = call->server->lease_ms;

    if (call->timeout_ms)
        patience_ms = MIN(patience_ms, call->timeout_ms);
    return (struct read_limits){
        .cells = scan->batch_size,
        .block_bytes = request->handles_partials ? page_bytes(scan) : 0,
        .deadline_us = request->handles_heartbeats ? steady_now_us() + patience_ms * 1000 / 2 : 0,
    };
}

static int add_rows(struct rpc_call *call, struct open_scanner *scanner,
                    const Pb__ScanRequest *request, struct buf *cells, struct scan_page *page)
{
    struct row_reader *reader = &scanner->reader;
    struct read_limits limits = limits_of(call, request, scanner->opening->scan);
    size_t bytes_max = full_page_bytes(scanner, request);
    size_t wanted = request->has_number_of_rows ? request->number_of_rows : !request->close_scanner;

    while (page->count < wanted && cells->len < bytes_max && !reader->is_done &&
           !page->is_at_limit && !page->is_late) {
        bool resumes_row = reader->is_in_row;
        struct row_part part;
        int rc = row_reader_next(reader, &limits, cells, &part);

        if (rc == 0 && part.cells)
            rc = array_append(page->parts, page->count, page->capacity, part);
        if (rc < 0)
            return rc == -EREVOKED ? -E_SCANNER_RESET : rc;
        if (resumes_row && !part.cells && page->count)
            page->parts[page->count - 1].is_partial = false;
        page->complete_rows += !part.is_partial && (part.cells || resumes_row);
        page->is_at_limit = request->limit_of_rows && page->complete_rows >= request->limit_of_rows;

        /* With a filter, any row may have taken long. */
        if (limits.deadline_us && reader->filter && !reader->is_done && !page->is_at_limit)
            page->is_late = steady_now_us() > limits.deadline_us;
        else if (!part.cells && !resumes_row)
            page->is_late = !reader->is_done;
    }
    return 0;
}

/* A filter may take any time over a page, and may replace the cursor. */
static int fill_page(struct rpc_call *call, struct open_scanner *scanner,
                     const Pb__ScanRequest *request, struct buf *cells, struct scan_page *page)
{
    cursor_set_burst(scanner->reader.cursor, scanner->reader.is_plain);

    int rc = add_rows(call, scanner, request, cells, page);
    cursor_set_burst(scanner->reader.cursor, false);
    return rc;
}

/* The numbers and flags that decide what a page holds. */
static Pb__ScanRequest shape_of(const Pb__ScanRequest *request)
{
    return (Pb__ScanRequest){
        .has_number_of_rows = request->has_number_of_rows,
        .number_of_rows = request->number_of_rows,
        .handles_partials = request->handles_partials,
    };
}

static void read_ahead(struct rpc_call *call, uint64_t id)
{
    struct open_scanner *scanner = scanner_lock_to_read_ahead(call->server->scanners, id);

    if (!scanner)
        return;

    struct next_page *ahead = &scanner->ahead;
    ahead->cells = call->cells_out; /* sent, and of the right size */
    call->cells_out = (struct buf){0};
    buf_clear(&ahead->cells);

    /* The scanner outlives this connection. */
    bool was_holding = task_hold_interrupts(true);
    int rc = fill_page(call, scanner, &ahead->request, &ahead->cells, &ahead->page);
    task_hold_interrupts(was_holding);
    if (rc < 0)
        error_save(&ahead->failure, rc);
    pthread_mutex_unlock(&ahead->lock);
}

static void plan_read_ahead(struct rpc_call *call, struct open_scanner *scanner,
                            const Pb__ScanRequest *request)
{
    if (!may_read_ahead(scanner, request) ||
        call->cells_out.len < full_page_bytes(scanner, request))
        return;
    scanner->ahead.request = shape_of(request);
    call->after_reply = read_ahead;
    call->after_reply_arg = scanner->id;
}

static int take_page(struct rpc_call *call, struct open_scanner *scanner,
                     const Pb__ScanRequest *request, struct scan_page *page)
{
    struct next_page *ahead = &scanner->ahead;

    if (!ahead->is_ready)
        return fill_page(call, scanner, request, &call->cells_out, page);
    if (request->close_scanner && request->number_of_rows == 0)
        return 0;
    if (request->number_of_rows < ahead->page.count || request->limit_of_rows ||
        request->handles_partials != ahead->request.handles_partials)
        return fail(E_SCANNER_RESET, "the scan now asks for smaller pages than it has read ahead");

    buf_release(&call->cells_out);
    call->cells_out = ahead->cells;
    *page = ahead->page;
    ahead->cells = (struct buf){0};
    ahead->page = (struct scan_page){0};
    ahead->is_ready = false;
    return ahead->failure.code ? error_raise(&ahead->failure) : 0;
}

static int add_results(struct rpc_call *call, const struct scan_page *page,
                       Pb__ScanResponse *response)
{
    struct slice cells = buf_slice(&call->cells_out);
    size_t count = page->count;

    if (count == 0)
        return 0;
    if (call->uses_cell_blocks) {
        response->cells_per_result = arena_alloc(&call->arena, count * sizeof(uint32_t));
        response->partial_per_result =
            arena_alloc(&call->arena, count * sizeof(protobuf_c_boolean));
        if (!response->cells_per_result || !response->partial_per_result)
            return -ENOMEM;
        response->n_cells_per_result = response->n_partial_per_result = count;
        for (size_t i = 0; i < count; i++) {
            response->cells_per_result[i] = (uint32_t)page->parts[i].cells;
            response->partial_per_result[i] = page->parts[i].is_partial;
        }
        return 0;
    }

    response->results = arena_alloc(&call->arena, count * sizeof(void *));
    if (!response->results)
        return -ENOMEM;
    response->n_results = count;
    for (size_t i = 0; i < count; i++) {
        if (!(response->results[i] = result_take(call, &cells, page->parts[i].cells)))
            return -ENOMEM;
        PB_SET(response->results[i], partial, page->parts[i].is_partial);
    }
    return 0;
}

/* Of this call alone: the client adds them up. */
static int add_metrics(struct rpc_call *call, struct row_reader *reader, Pb__ScanResponse *response)
{
    Pb__ScanMetrics__Metric **metrics = PB_NEW_ARRAY(&call->arena, scan_metrics__metric, 2);

    if (!metrics || !(response->metrics = PB_NEW(&call->arena, scan_metrics)))
        return -ENOMEM;
    metrics[0]->name = (char *)"ROWS_SCANNED";
    metrics[0]->value = (int64_t)reader->rows_scanned;
    metrics[1]->name = (char *)"ROWS_FILTERED";
    metrics[1]->value = (int64_t)reader->rows_filtered;
    response->metrics->metrics = metrics;
    response->metrics->n_metrics = 2;
    reader->rows_scanned = reader->rows_filtered = 0;
    return 0;
}

static int add_cursor(struct rpc_call *call, struct slice row, Pb__ScanResponse *response)
{
    response->cursor = PB_NEW(&call->arena, scan_cursor);
    if (!response->cursor || arena_keep(&call->arena, &row) < 0)
        return -ENOMEM;
    response->cursor->row = pb_bytes(row);
    return 0;
}

/* 1 if the scanner stays open. */
static int advance(struct rpc_call *call, struct open_scanner *scanner,
                   const Pb__ScanRequest *request, Pb__ScanResponse *response)
{
    struct row_reader *reader = &scanner->reader;
    struct scan_page page = {0};
    int rc = take_page(call, scanner, request, &page);

    if (rc == 0)
        rc = add_results(call, &page, response);
    if (rc == 0 && request->wants_metrics)
        rc = add_metrics(call, reader, response);
    if (rc == 0 && page.is_late && scanner->opening->scan->needs_cursor)
        rc = add_cursor(call, buf_slice(&reader->row), response);
    free(page.parts);
    if (rc < 0)
        return rc;

    /* As in HBase, a filter ends the whole scan only if it has nothing left to return. */
    PB_SET(response, more_results,
           !page.is_at_limit && (page.count || !row_reader_filter_is_done(reader)));
    PB_SET(response, more_results_in_region, !reader->is_done);
    PB_SET(response, is_heartbeat, page.is_late);
    plan_read_ahead(call, scanner, request);
    return response->more_results && !reader->is_done && !request->close_scanner;
}

int run_scan(struct rpc_call *call, const void *request, void *response)
{
    const Pb__ScanRequest *step = request;
    Pb__ScanResponse *page = response;
    struct scanners *scanners = call->server->scanners;
    struct open_scanner *scanner =
        step->has_scanner_id ? scanner_take(scanners, step->scanner_id) : scanner_new(scanners);

    if (!scanner && !step->has_scanner_id)
        return -ENOMEM;
    if (!scanner && step->close_scanner && step->number_of_rows == 0)
        return 0;
    if (!scanner)
        return fail(E_UNKNOWN_SCANNER, "no scanner %" PRIu64 "; its lease may have run out",
                    step->scanner_id);

    PB_SET(page, scanner_id, scanner->id);
    PB_SET(page, lease_ms, (uint32_t)call->server->lease_ms);
    int rc = step->has_scanner_id ? resume_scan(call, scanner) : start_scan(call, scanner);
    if (rc == 0)
        rc = check_sequence(scanner, step);
    if (rc == 0)
        rc = step->renew ? 1 : advance(call, scanner, step, page);
    if (rc > 0)
        scanner_park(scanners, scanner);
    else
        scanner_close(scanner);

    /* Either makes a client open another scanner, but older ones know only the second. */
    if (rc == -E_SCANNER_RESET && call->client_release < HBASE_RELEASE(1, 4))
        return -E_UNKNOWN_SCANNER;
    return MIN(rc, 0);
}
