#include "engine/hbase/write/history.h"

#include <inttypes.h>

#include "engine/hbase/tables/translate.h"

/*
 * Under NEW_VERSION_BEHAVIOR, HBase 2.6 fails every read of a row in which the empty qualifier has
 * a put ahead of a delete marker. A marker that deletes nothing, ahead of all puts, prevents that.
 */
#define LEADING_MARKER_VERSION (INT64_MAX - 1)

static bool is_classic(const struct history *history)
{
    return history->survey.family->id == FAMILY_CLASSIC;
}

static struct version *newest(const struct history *history)
{
    return history->count ? &history->versions[history->count - 1] : NULL;
}

/* The index of the first version that is not older than `number`. */
static size_t position(const struct history *history, int64_t number)
{
    size_t low = 0;

    for (size_t high = history->count; low < high;) {
        size_t middle = low + (high - low) / 2;

        if (history->versions[middle].number < number)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static bool holds(const struct history *history, int64_t number)
{
    size_t at = position(history, number);

    return at < history->count && history->versions[at].number == number;
}

static void remove_at(struct history *history, size_t at)
{
    struct version *versions = history->versions;

    memmove(versions + at, versions + at + 1, (--history->count - at) * sizeof(*versions));
}

static int insert(struct history *history, struct version version)
{
    size_t at = position(history, version.number);

    if (!holds(history, version.number)) {
        struct version *versions =
            mem_grow(history->versions, &history->capacity, history->count + 1, sizeof(version));

        if (!versions)
            return -ENOMEM;
        history->versions = versions;
        memmove(versions + at + 1, versions + at, (history->count++ - at) * sizeof(version));
    }
    history->versions[at] = version;
    if (history->count > (uint64_t)history->survey.family->retention.versions)
        remove_at(history, 0);
    return 0;
}

static void heed_markers(struct history *history, struct entries raw, bool of_family)
{
    for (size_t i = 0; i < raw.count; i++) {
        const struct entry *entry = &raw.items[i];
        bool spans =
            entry->type == ENTRY_DELETE_FAMILY || entry->type == ENTRY_DELETE_FAMILY_VERSION;

        if (entry->type == ENTRY_PUT || spans != of_family)
            continue;
        history->next_at_least = MAX(history->next_at_least, entry->version + 1);
        if (entry->type == ENTRY_DELETE_COLUMN || entry->type == ENTRY_DELETE_FAMILY)
            history->hidden_through = MAX(history->hidden_through, entry->version);
    }
}

int history_begin(struct history *history, const struct column_survey *survey)
{
    int rc = 0;

    arena_clear(&history->arena);
    *history = (struct history){
        .survey = *survey,
        .versions = history->versions,
        .capacity = history->capacity,
        .delete_through = -1,
        .hidden_through = -1,
        .next_at_least = survey->now_ms,
        .arena = history->arena,
    };
    if (is_classic(history)) {
        heed_markers(history, survey->raw, false);
        heed_markers(history, survey->raw_of_family, true);
    }
    for (size_t i = survey->visible.count; i > 0 && rc == 0; i--) {
        const struct entry *entry = &survey->visible.items[i - 1];

        rc = insert(history, (struct version){entry->version, entry->value});
    }
    return rc;
}

void history_discard(struct history *history)
{
    free(history->versions);
    arena_release(&history->arena);
}

static bool has_marker(struct entries raw, enum entry_type type, int64_t version)
{
    for (size_t i = 0; i < raw.count; i++) {
        if (raw.items[i].type == type && raw.items[i].version == version)
            return true;
    }
    return false;
}

static bool is_hidden_by_marker(const struct history *history, int64_t version)
{
    return is_classic(history) &&
           (version <= history->hidden_through ||
            has_marker(history->survey.raw, ENTRY_DELETE_VERSION, version) ||
            has_marker(history->survey.raw_of_family, ENTRY_DELETE_FAMILY_VERSION, version));
}

static bool would_be_kept(const struct history *history, int64_t version)
{
    const struct retention *retention = &history->survey.family->retention;
    int64_t newer = (int64_t)(history->count - position(history, version + 1));
    bool has_expired = history->survey.now_ms - version > retention->ttl_ms;

    return newer < (has_expired ? retention->min_versions : retention->versions);
}

static int store_version(struct history *history, struct mutation *mutation, int64_t number,
                         struct slice value)
{
    mutation->stored_version = number;
    mutation->stored_size = value.len;
    return insert(history, (struct version){number, value, true});
}

static int put_chosen(struct history *history, struct mutation *put)
{
    bool is_kept = would_be_kept(history, put->version);

    if (is_kept && !is_hidden_by_marker(history, put->version))
        return store_version(history, put, put->version, put->value);
    if (put->skip_if_invisible) {
        put->stored_version = -1;
        if (is_kept && (!history->stranded || history->stranded->version <= put->version))
            history->stranded = put;
        return 0;
    }
    if (is_kept)
        return fail(ERANGE,
                    "version %" PRId64 " was deleted, and HBase hides it until a major compaction; "
                    "write a newer one, or give the family NEW_VERSION_BEHAVIOR",
                    put->version);
    return fail(ERANGE,
                "version %" PRId64 " would be invisible at once: it has expired, or is older than "
                "all that the cell keeps",
                put->version);
}

static int put_automatic(struct history *history, struct mutation *put, struct slice value)
{
    const struct version *top = newest(history);
    int64_t number = MAX(history->next_at_least, top ? top->number + 1 : 0);

    if (top && put->version == VERSION_NEWEST)
        number = top->number;
    else if (number > VERSION_MAX)
        return fail(ERANGE, "the cell has had the highest version there is, %" PRId64, VERSION_MAX);
    return store_version(history, put, number, value);
}

static int append(struct history *history, struct mutation *mutation)
{
    struct slice old = newest(history) ? newest(history)->value : SLICE("");
    struct slice *joined = &history->joined;
    size_t len = old.len + mutation->value.len;

    if (len > (uint64_t)history->survey.max_value_size)
        return fail(EFBIG, "the value would be larger than max_value_size (%" PRId64 " bytes)",
                    history->survey.max_value_size);
    if (old.data != joined->data || old.len != joined->len || len >= history->joined_capacity) {
        char *room = arena_alloc(&history->arena, 2 * len + 1);

        if (!room)
            return -ENOMEM;
        slice_copy(room, old);
        *joined = slice_of(room, old.len);
        history->joined_capacity = 2 * len + 1;
    }
    slice_copy((char *)joined->data + joined->len, mutation->value);
    joined->len = len;
    return put_automatic(history, mutation, *joined);
}

static void delete_through(struct history *history, int64_t version)
{
    history->delete_through = MAX(history->delete_through, version);
    if (is_classic(history)) {
        history->hidden_through = MAX(history->hidden_through, version);
        history->next_at_least = MAX(history->next_at_least, version + 1);
    }
}

static void delete_version(struct history *history, int64_t version)
{
    struct entries visible = history->survey.visible;

    if (!holds(history, version))
        return;
    remove_at(history, position(history, version));
    history->has_deleted = true;

    /* Versions that were pushed out may linger behind a full cell, and would now come back. */
    if (visible.count >= (uint64_t)history->survey.family->retention.versions)
        delete_through(history, visible.items[visible.count - 1].version - 1);
}

static void delete_all(struct history *history)
{
    const struct column_survey *survey = &history->survey;

    history->count = 0;
    history->stranded = NULL;
    history->has_deleted = true;
    if (survey->visible.count)
        delete_through(history, survey->visible.items[0].version);

    /* HBase takes a marker's version for the time of the delete. */
    if (survey->visible.count && survey->family->retention.keep_deleted_ms)
        delete_through(history, survey->now_ms);
}

int history_apply(struct history *history, struct mutation *mutation)
{
    switch (mutation->kind) {
    case MUTATION_PUT:
        return mutation->version >= 0 ? put_chosen(history, mutation)
                                      : put_automatic(history, mutation, mutation->value);
    case MUTATION_APPEND:
        return append(history, mutation);
    case MUTATION_DELETE_VERSION:
        delete_version(history, mutation->version);
        return 0;
    default:
        delete_all(history);
        return 0;
    }
}

static void add(const struct history *history, struct change *change, enum change_part part,
                int64_t version, struct slice value)
{
    const struct column_survey *survey = &history->survey;

    change_add(change, part, slice_str(survey->family->name), survey->qualifier, version, value);
}

/* One marker for all that is older than what stays, if it can be, and one for each of the rest. */
static void add_deletes(const struct history *history, struct change *change)
{
    struct entries visible = history->survey.visible;
    int64_t oldest_kept = history->count ? history->versions[0].number : INT64_MAX;
    int64_t through = MIN(history->delete_through, oldest_kept - 1);

    for (size_t i = 0; i < visible.count && visible.items[i].version > through; i++) {
        if (!holds(history, visible.items[i].version))
            add(history, change, CHANGE_DELETE_VERSION, visible.items[i].version, SLICE(""));
    }
    if (through >= 0)
        add(history, change, CHANGE_DELETE_THROUGH, through, SLICE(""));
    if (visible.count && !is_classic(history) && history->survey.qualifier.len == 0)
        add(history, change, CHANGE_DELETE_VERSION, LEADING_MARKER_VERSION, SLICE(""));
}

int history_finish(struct history *history, struct change *change, bool by_server)
{
    struct mutation *stranded = history->stranded;
    int rc = 0;

    /* A value that is moved or restored onto a deleted cell loses its version, not itself. */
    if (stranded && (!history->count || newest(history)->number < stranded->version))
        rc = put_automatic(history, stranded, stranded->value);
    if (rc == 0 && history->has_deleted)
        add_deletes(history, change);
    for (size_t i = 0; i < history->count; i++) {
        const struct version *version = &history->versions[i];
        bool is_open = by_server && version == newest(history);

        if (version->is_new)
            add(history, change, CHANGE_PUT, is_open ? VERSION_BY_SERVER : version->number,
                version->value);
    }
    return rc;
}
