#include "engine/layers/feed/parcel.h"

enum {
    REPLAY_WEIGHT = 256 * KIB, /* a cursor pins files, so a stalled reader may not collect many */
    HISTORY_BYTES_MAX = 16 * MIB,
};

struct replay {
    enum mutation_kind kind;
    char family[FAMILY_NAME_MAX];
    struct column column;
    struct scan scan;
    struct cursor *cursor;

    /* Versions come newest first, and are replayed oldest first, as they were written. */
    struct batch history;
    struct cell ahead;
    bool has_ahead;
    bool is_exhausted;
};

static bool changed(const struct mutation *mutation, uint64_t table)
{
    return mutation->table == table &&
           (mutation_is_delete(mutation) || mutation->stored_version >= 0);
}

static struct mutation as_stored(struct mutation mutation)
{
    if (mutation_is_delete(&mutation)) {
        mutation.value = SLICE("");
        return mutation;
    }
    mutation.version = mutation.stored_version;
    if (mutation.stored_size == mutation.value.len)
        mutation.kind = MUTATION_PUT;
    return mutation;
}

static char *keep(char *to, struct slice *part)
{
    struct slice original = *part;

    part->data = to;
    return slice_copy(to, original);
}

struct parcel *parcel_of_batch(const struct batch *batch, uint64_t table)
{
    size_t size = sizeof(struct parcel);
    size_t count = 0;

    for (size_t i = 0; i < batch->count; i++) {
        const struct mutation *m = &batch->mutations[i];

        if (changed(m, table)) {
            size += sizeof(*m) + m->row.len + m->family.len + m->qualifier.len + m->value.len;
            count++;
        }
    }

    struct parcel *parcel = mem_alloc(size);
    if (!parcel)
        return NULL;
    *parcel = (struct parcel){.refs = 1, .weight = size};

    char *bytes = (char *)&parcel->mutations[count];
    for (size_t i = 0; i < batch->count; i++) {
        if (!changed(&batch->mutations[i], table))
            continue;

        struct mutation *m = &parcel->mutations[parcel->count++];
        *m = as_stored(batch->mutations[i]);
        bytes = keep(keep(keep(keep(bytes, &m->row), &m->family), &m->qualifier), &m->value);
    }
    return parcel;
}

int parcel_of_table(struct store *store, uint64_t table, enum mutation_kind kind,
                    struct slice family, struct parcel **parcel)
{
    struct replay *replay = mem_zalloc(sizeof(*replay));

    *parcel = replay ? mem_alloc(sizeof(**parcel)) : NULL;
    if (!*parcel) {
        free(replay);
        return -ENOMEM;
    }
    **parcel = (struct parcel){.refs = 1, .weight = REPLAY_WEIGHT, .replay = replay};

    keep(replay->family, &family);
    replay->kind = kind;
    replay->column = (struct column){.family = family, .match = COLUMN_PREFIX};
    replay->scan = (struct scan){
        .table = table,
        .columns = &replay->column,
        .column_count = kind == MUTATION_DELETE_FAMILY,
        .max_versions = kind == MUTATION_PUT ? ALL_VERSIONS : 1,
        .first_cell_only = kind != MUTATION_PUT,
        .sizes_only = kind != MUTATION_PUT,
    };

    int rc = store_scan(store, &replay->scan, &replay->cursor);
    if (rc < 0) {
        parcel_unref(*parcel);
        *parcel = NULL;
    }
    return rc;
}

static bool continues_history(const struct batch *history, const struct cell *cell)
{
    const struct mutation *first = history->mutations;

    return history->count == 0 ||
           (history->bytes < HISTORY_BYTES_MAX && slice_equal(first->row, cell->row) &&
            slice_equal(first->family, cell->family) &&
            slice_equal(first->qualifier, cell->qualifier));
}

static int read_history(struct replay *replay)
{
    const struct cell *cell = &replay->ahead;

    batch_clear(&replay->history);
    while (!replay->is_exhausted) {
        int rc = replay->has_ahead ? 1 : cursor_next(replay->cursor, &replay->ahead);

        replay->has_ahead = rc > 0;
        replay->is_exhausted = rc == 0;
        if (rc <= 0)
            return rc;
        /* A huge value goes alone, since a batch would not hold it beside others. */
        if (!continues_history(&replay->history, cell) ||
            (replay->history.count && cell->value.len > HISTORY_BYTES_MAX))
            break;

        struct mutation mutation = {
            .kind = replay->kind,
            .table = replay->scan.table,
            .row = cell->row,
            .family = cell->family,
            .qualifier = cell->qualifier,
            .value = cell->value,
            .version = cell->version,
        };
        rc = batch_add(&replay->history, &mutation);
        if (rc < 0)
            return rc;
        replay->has_ahead = false;
    }
    return 0;
}

static int replay_next(struct replay *replay, struct change *change)
{
    int rc = replay->history.count ? 0 : read_history(replay);

    if (rc < 0 || replay->history.count == 0)
        return rc;
    *change = (struct change){replay->history.mutations[--replay->history.count]};
    return 1;
}

int parcel_next(struct parcel *parcel, size_t *position, struct change *change)
{
    if (parcel->replay)
        return replay_next(parcel->replay, change);
    if (*position == parcel->count)
        return 0;
    *change = (struct change){
        .mutation = parcel->mutations[*position],
        .begins = parcel->count > 1 && *position == 0,
        .commits = parcel->count > 1 && *position == parcel->count - 1,
    };
    ++*position;
    return 1;
}

void parcel_unref(struct parcel *parcel)
{
    if (!parcel || !ref_drop(&parcel->refs))
        return;
    if (parcel->replay) {
        cursor_close(parcel->replay->cursor);
        batch_release(&parcel->replay->history);
        free(parcel->replay);
    }
    free(parcel);
}
