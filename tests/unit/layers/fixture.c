#include "tests/unit/layers/fixture.h"

#include <inttypes.h>

struct rig *rig;
struct store *store;

int store_setup(void **state)
{
    (void)state;
    rig = rig_start("", false);
    store = rig->store;
    return 0;
}

int store_teardown(void **state)
{
    (void)state;
    rig_end(rig);
    return 0;
}

void reopen(void)
{
    rig_kill(rig);
    assert_ok(rig_open(rig));
    store = rig->store;
}

static int remove_family(struct schema *draft, void *family)
{
    return schema_drop_family(draft, slice_str(family));
}

int drop_family(uint64_t table, const char *family)
{
    return store_alter(store, table, remove_family, (void *)family);
}

int admin(uint64_t table, enum admin_verb verb, const char *argument)
{
    return store_admin(store, table, verb, slice_str(argument));
}

struct mutation put_of(uint64_t table, const char *row, const char *value)
{
    return (struct mutation){MUTATION_PUT,     table,       slice_str(row), SLICE("f"), SLICE("q"),
                             slice_str(value), VERSION_NEXT};
}

struct predicate where(enum comparison comparison, const char *operand)
{
    return (struct predicate){SLICE("f"), SLICE("q"), comparison, slice_str(operand)};
}

int write_one(struct mutation mutation)
{
    struct batch batch = batch_of(&mutation, 1);
    int rc = store_write(store, &batch);

    batch_release(&batch);
    return rc;
}

void run_query(const struct query *query, struct buf *out)
{
    struct cursor *cursor;
    struct cell cell;

    buf_clear(out);
    assert_ok(query_open(store, query, &cursor));
    while (assert_ok(cursor_next(cursor, &cell))) {
        buf_add_slice(out, cell.row);
        buf_add_byte(out, ' ');
        if (query->keys_only)
            continue;
        buf_printf(out, "%.*s:%.*s %" PRId64 " ", SLICE_ARG(cell.family), SLICE_ARG(cell.qualifier),
                   cell.version);
        buf_add_slice(out, cell.value);
        buf_add_byte(out, '\n');
    }
    cursor_close(cursor);
}

bool uses_index(const struct query *query)
{
    struct buf plan = {0};

    assert_ok(query_explain(store, query, &plan));

    bool result = slice_starts_with(buf_slice(&plan), SLICE("index scan"));
    buf_release(&plan);
    return result;
}

void assert_rows(const struct query *query, const char *expected)
{
    struct query keys = *query;
    struct buf rows = {0};

    keys.keys_only = true;
    run_query(&keys, &rows);
    assert_text(buf_slice(&rows), expected);
    buf_release(&rows);
}

struct index_totals verified(uint64_t table)
{
    struct index_totals totals = {0};

    assert_ok(index_verify(store, table, &totals));
    return totals;
}
