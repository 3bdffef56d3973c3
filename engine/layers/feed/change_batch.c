#include "engine/layers/feed/change_batch.h"

enum {
    REPLAY_WEIGHT = 256 * KIB /* it pins files, so limit how many a stalled reader can queue */
};

static bool changed(const struct mutation *mutation, uint64_t table)
{
    return mutation->table == table && mutation_may_have_changed(mutation);
}

static char *keep(char *to, struct slice *field)
{
    struct slice original = *field;

    field->data = to;
    return slice_copy(to, original);
}

struct change_batch *change_batch_of_batch(const struct batch *batch, uint64_t table)
{
    size_t size = sizeof(struct change_batch);
    size_t count = 0;

    for (size_t i = 0; i < batch->count; i++) {
        const struct mutation *m = &batch->mutations[i];

        if (changed(m, table)) {
            size += sizeof(*m) + m->row.len + m->family.len + m->qualifier.len + m->value.len;
            count++;
        }
    }

    struct change_batch *changes = mem_alloc(size);
    if (!changes)
        return NULL;
    *changes = (struct change_batch){.refs = 1, .weight = size};

    char *bytes = (char *)&changes->mutations[count];
    for (size_t i = 0; i < batch->count; i++) {
        if (!changed(&batch->mutations[i], table))
            continue;

        struct mutation *m = &changes->mutations[changes->count++];
        *m = mutation_as_stored(batch->mutations[i]);
        bytes = keep(keep(keep(keep(bytes, &m->row), &m->family), &m->qualifier), &m->value);
    }
    return changes;
}

int change_batch_of_table(struct store *store, uint64_t table, enum mutation_kind kind,
                          struct slice family, struct change_batch **changes)
{
    *changes = mem_alloc(sizeof(**changes));
    if (!*changes)
        return -ENOMEM;
    **changes = (struct change_batch){.refs = 1, .weight = REPLAY_WEIGHT};

    int rc = replay_open(store, table, kind, family, &(*changes)->replay);
    if (rc < 0) {
        change_batch_unref(*changes);
        *changes = NULL;
    }
    return rc;
}

int change_batch_next(struct change_batch *changes, size_t *position, struct feed_change *change)
{
    *change = (struct feed_change){0};
    if (changes->replay)
        return replay_next(changes->replay, &change->mutation);
    if (*position == changes->count)
        return 0;
    *change = (struct feed_change){
        .mutation = changes->mutations[*position],
        .begins = changes->count > 1 && *position == 0,
        .commits = changes->count > 1 && *position == changes->count - 1,
    };
    ++*position;
    return 1;
}

void change_batch_unref(struct change_batch *changes)
{
    if (!changes || !ref_drop(&changes->refs))
        return;
    replay_close(changes->replay);
    free(changes);
}
