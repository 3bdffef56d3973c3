#include "tests/fault/workload.h"

#include <stdio.h>

#include "engine/local/local.h"
#include "engine/open.h"
#include "tests/fault/digest.h"
#include "tests/fault/feed_check.h"

enum {
    ROWS = 24,
    QUALIFIERS = 3,
    VALUE_BYTES_MAX = 1200, /* a few sectors */
    HOUR_MS = 3600 * 1000,
    BACKGROUND_STEPS_MAX = 10000,
};

int machine_open(struct machine *machine)
{
    struct local_options options = {
        .env = &machine->sim->env,
        .location = "the simulated disk",
        .settings = slice_str(machine->workload->settings),
        .stepped = true,
    };
    int rc = local_open(&options, &machine->local);

    machine->store = machine->local;
    if (rc == 0 && machine->workload->has_layers)
        rc = store_add_layers(&machine->store);
    if (rc < 0)
        machine->store = machine->local = NULL;
    return rc;
}

int machine_close(struct machine *machine)
{
    int rc = store_close(machine->store);

    machine->store = machine->local = NULL;
    return rc;
}

void machine_kill(struct machine *machine)
{
    while (machine->store != machine->local) {
        struct store *layer = machine->store;

        machine->store = layer->inner;
        layer->ops->close(layer);
    }
    if (machine->local)
        local_abandon(machine->local);
    machine->store = machine->local = NULL;
}

void machine_end(struct machine *machine)
{
    machine_kill(machine);
    sim_free(machine->sim);
}

int machine_settle(struct machine *machine)
{
    int rc;

    for (int steps = 0; (rc = local_step(machine->local)) > 0; steps++)
        assert_true(steps < BACKGROUND_STEPS_MAX);
    return rc;
}

int machine_find(struct machine *machine, struct slice name, uint64_t *table)
{
    const struct schema *schema;
    int rc = store_find(machine->store, 0, name, &schema);

    if (rc == 0) {
        *table = schema->id;
        schema_unref(schema);
    }
    return rc;
}

/* Some are long, some compress, and some end in zeroes, as the unused part of a log does. */
static struct slice random_value(struct rng *rng, char space[VALUE_BYTES_MAX])
{
    size_t len = rng_below(rng, rng_one_in(rng, 6) ? VALUE_BYTES_MAX : 40);
    size_t letters = rng_one_in(rng, 4) ? len / 2 : len;

    memset(space, 0, len);
    for (size_t i = 0; i < letters; i++)
        space[i] = (char)(i % 8 == 7 ? ' ' : 'a' + rng_below(rng, 26));
    return slice_of(space, len);
}

static int add_random_mutation(struct batch *batch, const struct schema *schema, int64_t now_ms,
                               struct rng *rng)
{
    static const enum mutation_kind rare_kinds[] = {MUTATION_APPEND,        MUTATION_APPEND,
                                                    MUTATION_APPEND,        MUTATION_DELETE_VERSION,
                                                    MUTATION_DELETE_COLUMN, MUTATION_DELETE_FAMILY,
                                                    MUTATION_DELETE_ROW,    MUTATION_MARKER};
    struct mutation mutation = {.table = schema->id, .version = VERSION_NEXT};
    char row[8];
    char qualifier[8];
    char value[VALUE_BYTES_MAX];

    snprintf(row, sizeof(row), "r%02d", (int)rng_below(rng, ROWS));
    snprintf(qualifier, sizeof(qualifier), "q%d", (int)rng_below(rng, QUALIFIERS));
    mutation.row = slice_str(row);
    mutation.family = slice_str(schema->families[rng_below(rng, schema->family_count)].name);
    mutation.qualifier = slice_str(qualifier);
    if (rng_one_in(rng, 3))
        mutation.kind = rare_kinds[rng_below(rng, ARRAY_SIZE(rare_kinds))];
    if (!mutation_is_delete(&mutation))
        mutation.value = random_value(rng, value);
    if (mutation.kind == MUTATION_MARKER)
        mutation.marker = MARKER_VERSION;
    if (mutation.kind == MUTATION_DELETE_VERSION || mutation.marker ||
        (mutation.kind == MUTATION_PUT && rng_one_in(rng, 6)))
        mutation.version = now_ms - (int64_t)rng_below(rng, 8);
    mutation.is_dated = mutation.kind == MUTATION_DELETE_VERSION && mutation.version % 2;
    mutation.skip_if_invisible = true;
    return batch_add(batch, &mutation);
}

static int write_batch(struct store *store, struct slice tables, bool expires, struct rng *rng)
{
    struct batch batch = {0};
    int rc = 0;

    while (tables.len && rc == 0) {
        const struct schema *schema = NULL;
        struct slice name;

        slice_cut(&tables, ',', &name);
        rc = store_find(store, 0, name, &schema);
        for (uint64_t left = 2 + rng_below(rng, 4); left > 0 && rc == 0; left--)
            rc = add_random_mutation(&batch, schema, store_now_ms(store), rng);
        schema_unref(schema);
    }
    for (size_t i = 0; expires && i < batch.count; i++) {
        if (!mutation_is_delete(&batch.mutations[i]) && rng_one_in(rng, 2))
            batch.mutations[i].deadline_ms =
                store_now_ms(store) + (rng_one_in(rng, 2) ? HOUR_MS / 2 : 3 * HOUR_MS / 2);
    }
    if (rc == 0)
        rc = store_write(store, &batch);
    batch_release(&batch);
    return rc;
}

/* The first row that has the indexed column. */
static int choose_row(struct store *store, uint64_t table, struct buf *row)
{
    struct column column = {SLICE("a"), SLICE("q0"), COLUMN_EXACT};
    struct scan scan = {.table = table, .columns = &column, .column_count = 1};
    struct cursor *cursor = NULL;
    struct cell cell;
    int rc = store_scan(store, &scan, &cursor);

    if (rc == 0 && (rc = cursor_next(cursor, &cell)) >= 0)
        rc = rc ? buf_set(row, cell.row) : fail(ENOENT, "there is no row to move");
    cursor_close(cursor);
    return rc;
}

static int add_move(struct store *store, uint64_t table, struct slice from, struct slice to,
                    struct batch *batch)
{
    struct scan scan = {
        .table = table, .rows.start = from, .one_row = true, .max_versions = ALL_VERSIONS};
    struct cursor *cursor = NULL;
    struct cell cell;
    int rc = store_scan(store, &scan, &cursor);

    while (rc == 0 && (rc = cursor_next(cursor, &cell)) > 0)
        rc = batch_add(batch,
                       &(struct mutation){MUTATION_PUT, table, to, cell.family, cell.qualifier,
                                          cell.value, cell.version, .skip_if_invisible = true});
    cursor_close(cursor);
    return rc < 0 ? rc : batch_add(batch, &(struct mutation){MUTATION_DELETE_ROW, table, from});
}

static int move_row(struct machine *machine, const struct step *step)
{
    struct batch batch = {0};
    struct buf from = {0};
    uint64_t table = 0;
    int rc = machine_find(machine, slice_str(step->table), &table);

    if (rc == 0)
        rc = choose_row(machine->store, table, &from);
    if (rc == 0)
        rc = add_move(machine->store, table, buf_slice(&from), slice_str(step->text), &batch);
    if (rc == 0)
        rc = store_write(machine->store, &batch);
    batch_release(&batch);
    buf_release(&from);
    return rc;
}

static int load_cells(struct store *store, const struct schema *draft, struct rng *rng)
{
    struct loader *loader;
    int rc = store_load(store, draft, &loader);

    if (rc < 0)
        return rc;
    for (size_t i = 0; i < ROWS * draft->family_count && rc == 0; i++) {
        char row[24];
        char value[VALUE_BYTES_MAX];

        snprintf(row, sizeof(row), "r%02zu", i / draft->family_count);
        rc = loader->ops->add(
            loader,
            &(struct cell){slice_str(row), slice_str(draft->families[i % draft->family_count].name),
                           SLICE("q0"), random_value(rng, value), .version = store_now_ms(store)});
    }
    if (rc == 0)
        return loader->ops->commit(loader, NULL);
    loader->ops->abandon(loader);
    return rc;
}

static int make_table(struct store *store, const struct step *step, struct rng *rng)
{
    struct schema *draft = schema_new();
    int rc = draft ? schema_set_name(draft, slice_str(step->table)) : -ENOMEM;

    if (rc == 0)
        rc = schema_apply(draft, slice_str(step->text));
    if (rc == 0)
        rc = step->action == DO_LOAD ? load_cells(store, draft, rng)
                                     : store_create(store, draft, NULL);
    schema_unref(draft);
    return rc;
}

static int edit_schema(struct schema *draft, void *arg)
{
    const struct step *step = arg;

    if (step->action == DO_RENAME)
        return schema_set_name(draft, slice_str(step->text));
    if (step->action == DO_DROP_FAMILY)
        return schema_drop_family(draft, slice_str(step->text));
    return schema_apply(draft, slice_str(step->text));
}

static int change_table(struct machine *machine, const struct step *step)
{
    uint64_t table = 0;
    int rc = machine_find(machine, slice_str(step->table), &table);

    if (rc < 0)
        return rc;
    if (step->action == DO_ADMIN || step->action == DO_RESHAPE)
        return store_admin(machine->store, table, step->verb, slice_str(step->text));
    return store_alter(machine->store, table, edit_schema, (void *)step);
}

int step_run(const struct step *step, struct machine *machine, uint64_t seed, uint64_t *digest)
{
    struct rng rng = {seed};
    int rc;

    switch (step->action) {
    case DO_WRITE:
    case DO_LEASE:
        return write_batch(machine->store, slice_str(step->table), step->action == DO_LEASE, &rng);
    case DO_MOVE:
        return move_row(machine, step);
    case DO_READ:
        return digest_store(machine->store, digest);
    case DO_SYNC:
        return store_sync(machine->store);
    case DO_READ_FEED:
        return read_feed_to_end(machine->store, &machine->position);
    case DO_CREATE:
    case DO_LOAD:
        return make_table(machine->store, step, &rng);
    case DO_CONFIGURE:
        return store_configure(machine->store, slice_str(step->text));
    case DO_WORK:
        return machine_settle(machine);
    case DO_IDLE:
        machine->sim->now_ms += default_settings.sync_interval_ms;
        return machine_settle(machine);
    case DO_AGE:
        rc = store_sync(machine->store);
        machine->sim->now_ms += rc < 0 ? 0 : HOUR_MS;
        return rc;
    case DO_REOPEN:
        rc = machine_close(machine);
        return rc < 0 ? rc : machine_open(machine);
    case DO_KILL:
        machine_kill(machine);
        return machine_open(machine);
    default:
        return change_table(machine, step);
    }
}
