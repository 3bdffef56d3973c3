#include "fs/batch/transaction.h"

/* A column as the transaction sees it. */
struct column_state {
    bool exists;
    int64_t version;
    struct buf *value;
};

/* The mutations that decide a column's value, newest first. */
struct replay {
    const struct mutation **steps;
    size_t count, capacity;
    bool needs_stored;
    bool chooses_versions;
};

struct column_list {
    struct target *items;
    size_t count, capacity;
    struct arena names;
};

static int prepare_to_read(struct transaction *transaction)
{
    const struct moment *moment = transaction->moment;
    int rc = moment ? 0 : store_moment_begin(fs_store(transaction->fs), &moment);

    if (rc < 0)
        return rc;
    transaction->moment = moment;
    return history_update(&transaction->history, &transaction->batch);
}

static int plan_replay(const struct transaction *transaction, const struct target *column,
                       struct replay *replay)
{
    const struct history *history = &transaction->history;
    const struct batch *batch = &transaction->batch;
    size_t row_deleted = history_of(history, batch, column, DEPTH_ROW, 0);
    size_t family_deleted = history_of(history, batch, column, DEPTH_FAMILY, 0);
    size_t deleted = MAX(row_deleted, family_deleted);

    for (size_t at = 0; (at = history_of(history, batch, column, DEPTH_COLUMN, at)) > deleted;) {
        const struct mutation *step = &batch->mutations[at - 1];

        if (step->kind == MUTATION_DELETE_COLUMN)
            return 0;

        const struct mutation **grown =
            mem_grow(replay->steps, &replay->capacity, replay->count + 1, sizeof(step));
        if (!grown)
            return -ENOMEM;
        replay->steps = grown;
        grown[replay->count++] = step;
        replay->chooses_versions |= step->version != VERSION_NEXT;
        if (step->kind == MUTATION_PUT && !replay->chooses_versions)
            return 0;
    }
    replay->needs_stored = deleted == 0;
    return 0;
}

static int read_stored(struct transaction *transaction, const struct target *column,
                       bool pins_version, struct column_state *state)
{
    struct get get = target_get(column, transaction->moment);
    struct cell cell = {0};
    int rc = store_get(fs_store(transaction->fs), &get, &cell, state->value);

    if (rc < 0)
        return rc;
    state->exists = rc > 0;
    state->version = cell.version;

    struct condition condition = target_condition(
        column, state->exists ? CONDITION_VALUE : CONDITION_NO_COLUMN, buf_slice(state->value));
    rc = batch_require(&transaction->batch, &condition);
    if (rc < 0 || !state->exists || !pins_version)
        return rc;
    condition = target_condition(column, CONDITION_VERSION, SLICE(""));
    condition.number = cell.version;
    return batch_require(&transaction->batch, &condition);
}

static int apply(struct column_state *state, const struct mutation *step, int64_t now_ms)
{
    if (step->kind == MUTATION_DELETE_VERSION && state->exists && step->version == state->version)
        return fail(EOPNOTSUPP, "a transaction cannot read a column whose newest version it has "
                                "deleted; commit first");
    if (step->kind == MUTATION_DELETE_VERSION ||
        (step->version != VERSION_NEXT && state->exists && step->version < state->version))
        return 0;

    if (step->kind == MUTATION_PUT || !state->exists)
        buf_clear(state->value);
    buf_add_slice(state->value, step->value);
    state->version =
        step->version != VERSION_NEXT ? step->version : MAX(now_ms, state->version + state->exists);
    state->exists = true;
    return buf_status(state->value);
}

int transaction_get(struct transaction *transaction, const struct target *column, struct buf *value)
{
    struct column_state state = {.value = value};
    struct replay replay = {0};
    int rc = prepare_to_read(transaction);

    buf_clear(value);
    if (rc == 0)
        rc = plan_replay(transaction, column, &replay);
    if (rc == 0 && replay.needs_stored)
        rc = read_stored(transaction, column, replay.chooses_versions, &state);
    while (rc == 0 && replay.count)
        rc = apply(&state, replay.steps[--replay.count], transaction->moment->now_ms);
    free(replay.steps);
    return rc < 0 ? rc : state.exists;
}

int visit_stored_row(struct store *store, const struct moment *moment, const struct target *row,
                     column_visit *visit, void *arg)
{
    struct scan scan = {row->table, moment, .rows.start = row->row, .one_row = true};
    struct target column = {DEPTH_COLUMN, row->table, row->row, .version = VERSION_NEXT};
    struct cursor *cursor;
    struct cell cell;
    int rc = store_scan(store, &scan, &cursor);

    while (rc == 0 && (rc = cursor_next(cursor, &cell)) > 0) {
        column.family = cell.family;
        column.qualifier = cell.qualifier;
        rc = visit(arg, &column, cell.value);
    }
    cursor_close(cursor);
    return rc;
}

static int list_column(void *arg, const struct target *column, struct slice value)
{
    struct column_list *list = arg;
    struct target *items = mem_grow(list->items, &list->capacity, list->count + 1, sizeof(*items));

    (void)value;
    if (!items)
        return -ENOMEM;
    list->items = items;
    if (list->names.bytes + list->count * sizeof(*items) > BATCH_BYTES_MAX)
        return fail(EFBIG, "the row is too wide for one transaction, which holds at most 256M");

    struct target *item = &items[list->count++];
    *item = *column;
    return arena_keep(&list->names, &item->family) < 0 ? -ENOMEM
                                                       : arena_keep(&list->names, &item->qualifier);
}

static int compare_columns(const void *left, const void *right)
{
    const struct target *a = left, *b = right;
    int order = slice_compare(a->family, b->family);

    return order ? order : slice_compare(a->qualifier, b->qualifier);
}

static int require_column(struct transaction *transaction, const struct target *column)
{
    struct buf value = {0};
    int rc = read_stored(transaction, column, false, &(struct column_state){.value = &value});

    buf_release(&value);
    return rc;
}

/*
 * Lists the stored columns, and requires that there be no others. A count does that only if each
 * of them is required to stay, which reading it sees to, unless the transaction has replaced it.
 */
static int list_stored(struct transaction *transaction, const struct target *row, bool has_written,
                       struct column_list *list)
{
    struct condition width = target_condition(row, CONDITION_ROW_WIDTH, SLICE(""));
    int rc =
        visit_stored_row(fs_store(transaction->fs), transaction->moment, row, list_column, list);

    for (size_t i = 0; i < list->count && rc == 0 && has_written; i++)
        rc = require_column(transaction, &list->items[i]);
    width.number = (int64_t)list->count;
    return rc < 0 ? rc : batch_require(&transaction->batch, &width);
}

static int list_columns(struct transaction *transaction, const struct target *row,
                        struct column_list *list)
{
    const struct history *history = &transaction->history;
    const struct batch *batch = &transaction->batch;
    size_t deleted = history_of(history, batch, row, DEPTH_ROW, 0);
    size_t at = history_within_row(history, batch, row, 0);
    int rc = deleted ? 0 : list_stored(transaction, row, at != 0, list);

    for (; at > deleted && rc == 0; at = history_within_row(history, batch, row, at)) {
        const struct mutation *mutation = &batch->mutations[at - 1];
        struct target column = {DEPTH_COLUMN,     row->table,          row->row,
                                mutation->family, mutation->qualifier, VERSION_NEXT};

        if (!mutation_is_delete(mutation))
            rc = list_column(list, &column, SLICE(""));
    }
    if (rc == 0 && list->count)
        qsort(list->items, list->count, sizeof(*list->items), compare_columns);
    return rc;
}

int transaction_visit_row(struct transaction *transaction, const struct target *row,
                          column_visit *visit, void *arg)
{
    struct column_list list = {0};
    struct buf value = {0};
    int rc = prepare_to_read(transaction);

    if (rc == 0)
        rc = list_columns(transaction, row, &list);
    for (size_t i = 0; i < list.count && rc == 0; i++) {
        if (i > 0 && compare_columns(&list.items[i - 1], &list.items[i]) == 0)
            continue;
        rc = transaction_get(transaction, &list.items[i], &value);
        if (rc > 0)
            rc = visit(arg, &list.items[i], buf_slice(&value));
    }
    buf_release(&value);
    arena_release(&list.names);
    free(list.items);
    return rc;
}

int transaction_commit(struct transaction *transaction)
{
    struct batch *batch = &transaction->batch;
    int rc = 0;

    if (batch->count)
        rc = fs_write(transaction->fs, batch);
    else if (batch->condition_count)
        rc = store_write(fs_store(transaction->fs), batch);
    if (rc == -ECANCELED)
        return fail(ECANCELED, "what the transaction read has changed since; run it again");
    return rc;
}

void transaction_end(struct transaction *transaction)
{
    store_moment_end(fs_store(transaction->fs), transaction->moment);
    batch_release(&transaction->batch);
    history_release(&transaction->history);
    transaction->moment = NULL;
}
