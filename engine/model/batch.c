#include "engine/model/batch.h"

#include <inttypes.h>

#include "engine/base/error.h"
#include "engine/base/units.h"

/* The overhead charged for each item, so that many tiny items cannot exhaust memory either. */
enum {
    ITEM_OVERHEAD = 64
};

static int keep(struct batch *batch, struct slice *const fields[4])
{
    size_t bytes = ITEM_OVERHEAD;

    for (int i = 0; i < 4; i++)
        bytes += fields[i]->len;
    /* One item always fits, so that a value of the largest size can be written. */
    if (batch->bytes && batch->bytes + bytes > BATCH_BYTES_MAX)
        return fail(EFBIG, "one transaction holds at most 256M; commit it in smaller parts");

    char *copy = arena_alloc(&batch->arena, bytes - ITEM_OVERHEAD);
    if (!copy)
        return -ENOMEM;
    for (int i = 0; i < 4; i++) {
        struct slice original = *fields[i];

        fields[i]->data = copy;
        copy = slice_copy(copy, original);
    }
    batch->bytes += bytes;
    return 0;
}

int batch_add_borrowed(struct batch *batch, const struct mutation *mutation)
{
    struct mutation m = *mutation;
    bool borrowed = batch->capacity == 0;
    struct mutation *grown = borrowed ? NULL : batch->mutations;

    if (array_reserve(grown, batch->capacity, batch->count + 1) < 0)
        return -ENOMEM;
    if (borrowed && batch->count)
        memcpy(grown, batch->mutations, batch->count * sizeof(m));
    batch->mutations = grown;
    batch->mutations[batch->count++] = m;
    return 0;
}

int batch_add(struct batch *batch, const struct mutation *mutation)
{
    struct mutation m = *mutation;
    int rc = keep(batch, (struct slice *[]){&m.row, &m.family, &m.qualifier, &m.value});

    return rc < 0 ? rc : batch_add_borrowed(batch, &m);
}

int batch_require(struct batch *batch, const struct condition *condition)
{
    struct condition c = *condition;

    if (array_reserve(batch->conditions, batch->condition_capacity, batch->condition_count + 1) < 0)
        return -ENOMEM;

    int rc = keep(batch, (struct slice *[]){&c.row, &c.family, &c.qualifier, &c.value});
    if (rc == 0)
        batch->conditions[batch->condition_count++] = c;
    return rc;
}

int batch_require_shared(struct batch *batch, const struct condition *condition)
{
    struct condition keys = *condition;

    keys.value = SLICE("");
    int rc = batch_require(batch, &keys);
    if (rc == 0)
        batch->conditions[batch->condition_count - 1].value = condition->value;
    return rc;
}

void batch_clear(struct batch *batch)
{
    batch->count = batch->condition_count = batch->bytes = 0;
    arena_clear(&batch->arena);
}

void batch_release(struct batch *batch)
{
    if (batch->capacity)
        free(batch->mutations);
    free(batch->conditions);
    arena_release(&batch->arena);
    *batch = (struct batch){0};
}

static bool has_valid_version(const struct mutation *mutation)
{
    bool is_chosen = mutation->version >= 0;
    bool is_automatic = mutation->version == VERSION_NEXT || mutation->version == VERSION_NEWEST;

    switch (mutation->kind) {
    case MUTATION_PUT:
    case MUTATION_APPEND:
        return is_chosen || is_automatic;
    case MUTATION_DELETE_VERSION:
        return is_chosen && !(mutation->is_dated && mutation->version == VERSION_MAX);
    case MUTATION_MARKER:
        return is_chosen;
    default:
        return true;
    }
}

int mutation_check(const struct mutation *mutation, int64_t max_value_size)
{
    if (mutation->row.len == 0)
        return fail(EINVAL, "a row key cannot be empty");
    if (mutation->row.len > KEY_MAX || mutation->qualifier.len > KEY_MAX)
        return fail(ENAMETOOLONG, "a row key or qualifier holds at most %d bytes", KEY_MAX);
    if (!has_valid_version(mutation))
        return fail(EINVAL, "a version is a number from 0 to %" PRId64, VERSION_MAX);
    if ((uint64_t)mutation->deadline_ms > DEADLINE_MAX && mutation->deadline_ms != FOREVER)
        return fail(EINVAL, "a cell expires at a time from 1 to %" PRId64 " ms", DEADLINE_MAX);
    if (mutation->value.len > (uint64_t)max_value_size)
        return fail(EFBIG, "the value is larger than max_value_size (%" PRId64 " bytes)",
                    max_value_size);
    return 0;
}

int deadline_parse_field(struct slice field, int64_t *deadline_ms)
{
    struct slice name;

    if (!slice_cut(&field, '=', &name) || !slice_is(name, "expires"))
        return fail(EINVAL, "a surplus field; within a value, write a tab as \\t");
    if (!parse_count(field, deadline_ms) || *deadline_ms == 0 || *deadline_ms > DEADLINE_MAX)
        return fail(EINVAL, "expires= takes a time in milliseconds since 1970, and ends the line");
    return 0;
}

int fail_without_cell_ttl(void)
{
    return fail(EOPNOTSUPP,
                "on HBase, an older value shows again when a cell's own TTL ends, and the "
                "gateway hides that TTL by default; set the family's ttl in .schema");
}
