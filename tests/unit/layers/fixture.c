#include "tests/unit/layers/fixture.h"

#include <inttypes.h>

#include "engine/local/local.h"
#include "engine/open.h"

struct store *store;
_Atomic int64_t clock_ms;

static char *folder;
static struct env_ops test_env_ops;

static int64_t read_clock(struct env *env)
{
    (void)env;
    return clock_ms;
}

/* These tests never cut the power, and syncs would be most of their time. */
static int skip_sync(struct env *env, int fd, enum sync_site site)
{
    (void)env, (void)fd, (void)site;
    return 0;
}

static int skip_directory_sync(struct env *env, enum sync_site site)
{
    return skip_sync(env, -1, site);
}

static void open_store(void)
{
    struct env *env;

    assert_ok(env_open_directory(folder, false, &env));
    test_env_ops = *env->ops;
    test_env_ops.now_ms = read_clock;
    test_env_ops.sync = skip_sync;
    test_env_ops.sync_directory = skip_directory_sync;
    env->ops = &test_env_ops;
    assert_ok(local_open(&(struct local_options){env, true, folder}, &store));
    assert_ok(store_add_layers(&store));
}

int store_setup(void **state)
{
    (void)state;
    clock_ms = 1000000;
    folder = temp_dir_make();
    open_store();
    return 0;
}

int store_teardown(void **state)
{
    (void)state;
    assert_ok(store_close(store));
    temp_dir_remove(folder);
    return 0;
}

void reopen(void)
{
    assert_ok(store_close(store));
    open_store();
}

static int apply_settings(struct schema *draft, void *settings)
{
    return schema_apply(draft, slice_str(settings));
}

uint64_t make_table(const char *name, const char *settings)
{
    struct schema *draft = schema_new();
    uint64_t table;

    assert_non_null(draft);
    assert_ok(schema_set_name(draft, slice_str(name)));
    assert_ok(schema_apply(draft, slice_str(settings)));
    assert_ok(store_create(store, draft, &table));
    schema_unref(draft);
    return table;
}

int alter(uint64_t table, const char *settings)
{
    return store_alter(store, table, apply_settings, (void *)settings);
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
