/* Through all the layers, as the mount uses it: a key is a row with one cell. */
#include <err.h>

#include "engine/open.h"
#include "tests/bench/engine/peer.h"

static struct store *store;
static uint64_t table;

static int check(int rc)
{
    if (rc < 0)
        errx(1, "rowfs: %s", error_message());
    return rc;
}

static void open_store(const char *directory)
{
    struct schema *draft = schema_new();

    check(draft ? store_open(&(struct store_options){.location = directory}, &store) : -ENOMEM);
    check(schema_set_name(draft, SLICE("t")));
    check(schema_apply(draft, SLICE("d:versions=1")));
    check(store_create(store, draft, &table));
    schema_unref(draft);
}

static void close_store(void)
{
    check(store_close(store));
}

static void put(struct slice key, struct slice value, bool sync)
{
    struct mutation put = {MUTATION_PUT, table,          key,
                           SLICE("d"),   .value = value, .version = VERSION_NEXT};
    struct batch batch = batch_of(&put, 1);

    check(store_write(store, &batch));
    batch_release(&batch);
    if (sync)
        check(store_sync(store));
}

static bool get(struct slice key, struct buf *value)
{
    struct cell cell;

    return check(
        store_get(store, &(struct get){table, .row = key, .family = SLICE("d")}, &cell, value));
}

static void scan(struct slice start, size_t limit, pair_visitor *visit, void *arg)
{
    struct scan rows = {table, .rows.start = start};
    struct cursor *cursor;
    struct cell cell;

    check(store_scan(store, &rows, &cursor));
    for (; limit > 0 && check(cursor_next(cursor, &cell)); limit--)
        visit(cell.row, cell.value, arg);
    cursor_close(cursor);
}

const struct peer rowfs_peer = {"rowfs", open_store, close_store, put, get, scan};
