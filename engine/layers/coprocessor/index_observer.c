/*
 * The built-in observer that maintains indexes. Before a batch commits, it predicts the newest
 * value of each indexed column, and adds the index entries to that batch. Where that would be
 * costly (a delete of the newest version, an append to a long value), it marks the row pending
 * instead.
 */
#include "engine/layers/coprocessor/layer.h"
#include "engine/layers/index/indexer.h"

enum {
    APPENDED_VALUE_MAX = 1 * KIB, /* rereading longer ones would make appends quadratic */
    BATCH_ENTRY_BYTES_MAX = 64 * MIB,
    VERSION_UNKNOWN = -1,
};

enum outcome {
    OUTCOME_UNCHANGED,
    OUTCOME_VALUE,
    OUTCOME_ABSENT,
    OUTCOME_UNSURE,
};

/* One column of one row, part of the way through a batch. */
struct prediction {
    const struct index *index;
    struct slice row;
    enum outcome outcome;
    struct slice value;
    int64_t version;
    int64_t deadline_ms; /* the earliest that the batch has given it */
    bool may_expire;     /* by a deadline, before the batch commits */
    struct buf *joined;  /* holds the value after an append */
    struct batch *batch;
};

/* The column's newest version so far: 1, or 0 if it has none. */
static int newest_version(struct prediction *prediction, int64_t *version)
{
    struct cell cell = {.version = prediction->version};
    int rc = prediction->outcome == OUTCOME_UNCHANGED
                 ? index_get_cell(prediction->index, prediction->row, &cell, NULL)
                 : prediction->outcome == OUTCOME_VALUE;

    prediction->may_expire |= cell.deadline_ms != NO_DEADLINE;
    *version = cell.version;
    return rc;
}

static int predict_put(struct prediction *prediction, const struct mutation *put)
{
    int64_t newest;
    int rc = put->version >= 0 ? newest_version(prediction, &newest) : 0;

    if (put->version >= 0 && (prediction->outcome == OUTCOME_UNSURE ||
                              (rc > 0 && (newest == VERSION_UNKNOWN ||
                                          (put->version < newest && prediction->may_expire))))) {
        prediction->outcome = OUTCOME_UNSURE;
    } else if (rc == 0 || (rc > 0 && put->version >= newest)) {
        prediction->outcome = OUTCOME_VALUE;
        prediction->value = put->value;
        prediction->version = put->version >= 0 ? put->version : VERSION_UNKNOWN;
    }
    return MIN(rc, 0);
}

/* No other write can change the cell before the commit, but it can expire. */
static int require_unexpired(const struct prediction *prediction, const struct cell *cell)
{
    return batch_require(prediction->batch,
                         &(struct condition){CONDITION_VERSION, prediction->index->parent->id,
                                             cell->row, cell->family, cell->qualifier,
                                             .number = cell->version});
}

/* Puts the value so far in `joined`: 1, or 0 if it is too long or not known. */
static int load_for_append(struct prediction *prediction)
{
    struct cell cell;
    int rc = 0;

    if (prediction->outcome == OUTCOME_VALUE) {
        bool may_be_expired =
            prediction->may_expire ||
            (prediction->version != VERSION_UNKNOWN && index_ttl_ms(prediction->index) != FOREVER);

        if (prediction->value.len > APPENDED_VALUE_MAX || may_be_expired)
            return 0;
        if (prediction->value.data != prediction->joined->data)
            rc = buf_set(prediction->joined, prediction->value);
        return rc < 0 ? rc : 1;
    }
    buf_clear(prediction->joined);
    if (prediction->outcome != OUTCOME_UNCHANGED)
        return prediction->outcome == OUTCOME_ABSENT;

    rc = index_get_cell(prediction->index, prediction->row, &cell, NULL);
    if (rc > 0 && cell.size > APPENDED_VALUE_MAX)
        return 0;
    if (rc > 0)
        rc = index_get_cell(prediction->index, prediction->row, &cell, prediction->joined);
    if (rc > 0)
        rc = require_unexpired(prediction, &cell);
    return rc < 0 ? rc : 1;
}

static int predict_append(struct prediction *prediction, const struct mutation *append)
{
    int rc = load_for_append(prediction);

    if (rc <= 0) {
        prediction->outcome = OUTCOME_UNSURE;
        return rc;
    }
    buf_add_slice(prediction->joined, append->value);
    prediction->outcome = OUTCOME_VALUE;
    prediction->value = buf_slice(prediction->joined);
    prediction->version = append->version >= 0 ? append->version : VERSION_UNKNOWN;
    return buf_status(prediction->joined);
}

static int predict(struct prediction *prediction, const struct mutation *mutation)
{
    int64_t newest;
    int rc;

    switch (mutation->kind) {
    case MUTATION_PUT:
        return predict_put(prediction, mutation);
    case MUTATION_APPEND:
        return predict_append(prediction, mutation);
    case MUTATION_DELETE_VERSION:
        rc = newest_version(prediction, &newest);
        if (rc > 0 &&
            (newest == mutation->version || newest == VERSION_UNKNOWN || mutation->is_dated))
            prediction->outcome = OUTCOME_UNSURE;
        return MIN(rc, 0);
    default:
        prediction->outcome = OUTCOME_ABSENT;
        return 0;
    }
}

static void note_deadline(struct prediction *prediction, const struct mutation *mutation)
{
    if (mutation->deadline_ms == NO_DEADLINE || mutation->deadline_ms == FOREVER)
        return;
    prediction->deadline_ms = earlier_deadline(prediction->deadline_ms, mutation->deadline_ms);
    prediction->may_expire = true;
}

static bool touches(const struct mutation *mutation, const struct index *index)
{
    if (mutation->table != index->parent->id || mutation->row.len == 0 ||
        mutation->row.len > KEY_MAX || mutation->kind == MUTATION_MARKER)
        return false;
    return mutation->kind == MUTATION_DELETE_ROW ||
           (slice_equal(mutation->family, index->column.family) &&
            (mutation->kind == MUTATION_DELETE_FAMILY ||
             slice_equal(mutation->qualifier, index->column.qualifier)));
}

/* The event's state during a write. */
struct indexing {
    struct lock_claim claim;
    bool is_locked;
    struct index_scratch scratch;
    struct buf joined;

    size_t *positions; /* in the batch, of the mutations that touch one index */
    size_t count;
    size_t capacity;
};

static int compare_positions(const void *a, const void *b, void *batch)
{
    const struct mutation *mutations = ((const struct batch *)batch)->mutations;
    size_t first = *(const size_t *)a;
    size_t second = *(const size_t *)b;
    int order = slice_compare(mutations[first].row, mutations[second].row);

    return order ? order : (first > second) - (first < second);
}

/* Sorts the positions by row, and within a row in the order in which they apply. */
static int find_positions(struct indexing *indexing, const struct index *index, struct batch *batch,
                          size_t mutation_count)
{
    indexing->count = 0;
    for (size_t i = 0; i < mutation_count; i++) {
        if (!touches(&batch->mutations[i], index))
            continue;

        if (array_append(indexing->positions, indexing->count, indexing->capacity, i) < 0)
            return -ENOMEM;
    }
    if (indexing->count > 1)
        qsort_r(indexing->positions, indexing->count, sizeof(size_t), compare_positions, batch);
    return 0;
}

static int add_entries(struct event *event, const struct prediction *prediction)
{
    struct indexing *indexing = event->visible.state;
    bool has_value = prediction->outcome == OUTCOME_VALUE;

    if (prediction->outcome == OUTCOME_UNCHANGED)
        return 0;
    /* An index must not make a batch too large, for a transaction or for the room reserved. */
    if (prediction->outcome == OUTCOME_UNSURE || event->batch->bytes > BATCH_ENTRY_BYTES_MAX ||
        (event->disk_is_full && has_value))
        return index_set_pending(prediction->index, prediction->row, true, event->batch);

    /* A deadline that the value inherits has a timer already. */
    int rc = has_value && prediction->deadline_ms
                 ? index_set_timer(prediction->index, prediction->row, prediction->deadline_ms,
                                   event->batch)
                 : 0;
    return rc < 0 ? rc
                  : index_set_row(prediction->index, prediction->row,
                                  has_value ? &prediction->value : NULL, &indexing->scratch,
                                  event->batch);
}

static int update_index(struct event *event, const struct index *index)
{
    struct indexing *indexing = event->visible.state;
    const struct batch *batch = event->batch;
    int rc = 0;

    for (size_t i = 0; i < indexing->count && rc == 0;) {
        struct prediction prediction = {index, batch->mutations[indexing->positions[i]].row,
                                        .joined = &indexing->joined, .batch = event->batch};

        for (; i < indexing->count && rc == 0; i++) {
            const struct mutation *mutation = &batch->mutations[indexing->positions[i]];

            if (!slice_equal(mutation->row, prediction.row))
                break;
            rc = predict(&prediction, mutation);
            note_deadline(&prediction, mutation);
        }
        if (rc == 0)
            rc = add_entries(event, &prediction);
    }
    return rc;
}

static int before_commit(struct rowfs_event *visible)
{
    struct event *event = event_of(visible);
    struct indexing *indexing = visible->state = mem_zalloc(sizeof(*indexing));
    size_t mutation_count = event->batch->count;
    struct index index;
    int rc = indexing ? 0 : -ENOMEM;

    for (index_start(&index, event->store, event->schema); rc == 0 && index_next(&index);) {
        rc = find_positions(indexing, &index, event->batch, mutation_count);
        if (rc < 0 || indexing->count == 0)
            continue;
        /* Lock even with no child table yet: its build must wait until this write commits. */
        if (!indexing->is_locked)
            rc = keyed_lock(&event->indexer->write_locks, &indexing->claim, event->schema->id);
        if (rc < 0)
            break;
        indexing->is_locked = true;
        rc = index_find(&index);
        if (rc > 0)
            rc = update_index(event, &index);
        /* ENOENT here means that the index was just dropped, so it needs no entries. */
        if (rc == -ENOENT)
            rc = 0;
    }
    return rc;
}

/* Whether the index is still valid once the table has the schema `altered`. */
static bool survives(const struct index *index, const struct schema *altered)
{
    int before = schema_family_index(index->parent, index->column.family);
    int after = schema_family_index(altered, index->column.family);

    if (!attachments_have(attachments_of(altered, index->kind), index->item) ||
        schema_type(altered, index->column.family, index->column.qualifier) != index->type)
        return false;
    if (before < 0 || after < 0)
        return before < 0;

    /* Looser retention could keep a value whose entries were just removed as expired. */
    const struct family *old = &index->parent->families[before];
    const struct family *new = &altered->families[after];
    bool is_looser = new->retention.ttl_ms > old->retention.ttl_ms ||
                     new->retention.min_versions > old->retention.min_versions;
    return new->id == old->id && !(is_looser && old->retention.ttl_ms != FOREVER);
}

static int check_new_indexes(const struct event *event, bool is_new_table)
{
    struct index index;
    int rc = 0;

    for (index_start(&index, event->store, event->altered); rc == 0 && index_next(&index);) {
        if (!store_has(event->store, CAP_INDEXES))
            return fail(EOPNOTSUPP, "a cluster cannot write a row and its index entries as one, so "
                                    "it has no index= or search=; .where and .search scan instead");
        if (is_new_table ||
            !attachments_have(attachments_of(event->schema, index.kind), index.item))
            rc = schema_admits_family(event->altered, index.column.family);
    }
    return rc;
}

static int before_schema(struct rowfs_event *visible, const struct rowfs_change *change)
{
    struct event *event = event_of(visible);
    struct index index;

    if (change->kind == ROWFS_DROP)
        return 0;

    bool is_new = change->kind == ROWFS_CREATE;
    int rc = is_new || change->kind == ROWFS_ALTER ? check_new_indexes(event, is_new) : 0;
    if (!event->indexer || is_new)
        return rc;
    for (index_start(&index, event->store, event->schema); rc >= 0 && index_next(&index);) {
        if (change->kind != ROWFS_ALTER || !survives(&index, event->altered))
            rc = index_drop(&index);
    }
    return rc;
}

static void end(struct rowfs_event *visible)
{
    struct event *event = event_of(visible);
    struct indexing *indexing = visible->state;

    /* Also after a change that failed, to rebuild what was dropped for it. */
    if (event->altered && event->indexer)
        indexer_catch_up(event->indexer, event->schema->id);
    if (!indexing)
        return;
    if (indexing->is_locked)
        keyed_unlock(&event->indexer->write_locks, &indexing->claim);
    index_scratch_release(&indexing->scratch);
    buf_release(&indexing->joined);
    free(indexing->positions);
    free(indexing);
}

const struct rowfs_observer index_observer = {
    .name = "index",
    .before_commit = before_commit,
    .before_schema = before_schema,
    .end = end,
};
