#include "engine/local/read/column.h"

#include "engine/local/memstore/memstore.h"

void column_reader_init(struct column_reader *reader, struct iterator *source,
                        const struct column_request *request)
{
    const struct version_range *range = &request->range;
    int64_t as_of_ms = range->as_of_ms ? range->as_of_ms : FOREVER;
    int64_t deleted_from_ms = range->before ? range->before : range->deleted_from_ms;

    *reader = (struct column_reader){
        .rule = read_rule_as_of(request->retention, request->now_ms,
                                range->sees_deleted ? deleted_from_ms : FOREVER, as_of_ms),
        .history = {source, &reader->rule, &reader->row, BUF_IN(reader->key_space)},
        .range = *range,
        .max_versions = (uint32_t)MIN(MAX(request->max_versions, 1), request->retention->versions),
        .clock_is_stopped = request->clock_is_stopped,
    };
    if (request->ignores_deadlines)
        reader->rule.now_ms = 0;
}

static bool sees_past_deletes(const struct column_reader *reader)
{
    return reader->rule.sees_past_from != FOREVER;
}

static inline int next_in_range(struct column_reader *reader, const struct entry **version)
{
    int rc;

    while ((rc = history_next(&reader->history, version)) > 0) {
        if ((*version)->version < reader->range.since)
            return 0;
        if (version_range_holds(&reader->range, (*version)->version) ||
            (rc = history_step(&reader->history)) < 0)
            break;
    }
    return rc;
}

static int gather_generations(struct column_reader *reader)
{
    struct history_walk *history = &reader->history;
    int rc;

    version_set_clear(&reader->gathered);
    do {
        const struct entry *version;

        rc = 0;
        for (uint32_t taken = 0;
             taken < reader->left && (rc = next_in_range(reader, &version)) > 0;) {
            if (history_is_erased(history, version->version))
                continue;
            taken++;
            if (version_set_add(&reader->gathered, version, buf_slice(&history->key)) < 0)
                return -ENOMEM;
        }
        if (rc >= 0)
            rc = history_finish_generation(history);
    } while (rc >= 0 && history_cross(history, (enum boundary)rc));
    return MIN(rc, 0);
}

int column_begin(struct column_reader *reader)
{
    int rc = history_walk_start(&reader->history);

    reader->left = reader->max_versions;
    return rc == 0 && sees_past_deletes(reader) ? gather_generations(reader) : rc;
}

int column_next(struct column_reader *reader, const struct entry **version)
{
    struct version_set *gathered = &reader->gathered;

    if (reader->left == 0)
        return 0;
    if (!sees_past_deletes(reader)) {
        int rc = next_in_range(reader, version);

        reader->left -= rc > 0;
        return rc;
    }
    if (version_set_count(gathered) == 0)
        return 0;
    reader->left--;
    *version = version_set_take(gathered);
    return 1;
}

static int64_t expiry_of(const struct column_reader *reader, const struct entry *put)
{
    const struct retention *retention = &reader->rule.retention;
    int64_t own_ms = put->deadline_ms ? put->deadline_ms : FOREVER;

    if (sees_past_deletes(reader))
        return 0; /* it depends on deletes that were not noted, so promise nothing */
    if (reader->clock_is_stopped)
        return FOREVER;
    if (retention->ttl_ms >= FOREVER - put->version ||
        reader->history.rank <= retention->min_versions)
        return own_ms;
    return MIN(put->version + retention->ttl_ms + 1, own_ms);
}

static inline int describe(const struct column_reader *reader, const struct entry *version,
                           bool size_only, struct buf *space, struct cell *cell)
{
    cell->size = version->size;
    cell->version = version->version;
    cell->has_mtime = version->has_extra;
    cell->mtime_ns = version->extra;
    cell->expires_at_ms = expiry_of(reader, version);
    cell->deadline_ms = version->deadline_ms;
    cell->written_ms = version->written_ms;
    cell->marker = MARKER_NONE;
    cell->value = size_only ? SLICE("") : version->value;
    if (size_only || !version->item)
        return 0;
    if (version->kind == ENTRY_APPEND)
        return entry_value(version, space, &cell->value);

    int rc = buf_set(space, version->value);
    cell->value = buf_slice(space);
    return rc;
}

int column_describe(const struct column_reader *reader, const struct entry *version, bool size_only,
                    struct buf *space, struct cell *cell)
{
    return describe(reader, version, size_only, space, cell);
}

int column_read_plain(struct column_reader *reader, bool size_only, struct buf *space,
                      struct cell *cell)
{
    const struct entry *entry = &reader->history.source->entry;

    if (sees_past_deletes(reader) || !history_starts_plainly(&reader->history) ||
        !version_range_holds(&reader->range, entry->version))
        return 0;
    if (history_take_first(&reader->history) < 0)
        return -ENOMEM;
    reader->left = 0;
    return describe(reader, entry, size_only, space, cell) < 0 ? -ENOMEM : 1;
}

void column_reader_release(struct column_reader *reader)
{
    free(reader->row.seen_past);
    history_walk_end(&reader->history);
    version_set_release(&reader->gathered);
}
