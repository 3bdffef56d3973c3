#include "engine/local/read/history.h"

#include "engine/local/read/merge.h"

enum {
    COPIED_VALUE_BYTES_MAX = 4 * KIB
};

struct read_rule read_rule_of(const struct retention *retention, int64_t now_ms,
                              int64_t deleted_from)
{
    int64_t kept_from = now_ms - retention->keep_deleted_ms + 1;

    return (struct read_rule){
        .retention = *retention,
        .expired_before = now_ms - retention->ttl_ms,
        .sees_past_from = retention->keep_deleted_ms ? MAX(deleted_from, kept_from) : FOREVER,
        .now_ms = now_ms,
        .as_of_ms = FOREVER,
    };
}

struct read_rule read_rule_as_of(const struct retention *retention, int64_t now_ms,
                                 int64_t deleted_from, int64_t as_of_ms)
{
    struct read_rule rule = read_rule_of(retention, MIN(now_ms, as_of_ms), deleted_from);

    rule.as_of_ms = as_of_ms;
    return rule;
}

/* Passes over the key's entries that were written after the time that the rule reads. */
static int skip_later(const struct read_rule *rule, struct iterator *source, struct slice key)
{
    int rc = 0;

    while (rc == 0 && source->valid && source->entry.history_ms > rule->as_of_ms &&
           iterator_is_at(source, key))
        rc = iterator_next(source);
    return rc;
}

int row_deletes_gather(struct row_deletes *deletes, const struct read_rule *rule,
                       struct iterator *source, struct slice row_key)
{
    int rc = skip_later(rule, source, row_key);

    while (rc == 0 && !deletes->final.sequence && iterator_is_at(source, row_key)) {
        struct row_delete found = {source->entry.sequence, source->entry.version};

        if (found.time_ms < rule->sees_past_from) {
            deletes->final = found;
            break;
        }

        if (array_append(deletes->seen_past, deletes->count, deletes->capacity, found) < 0)
            return -ENOMEM;
        rc = iterator_next(source);
    }
    return rc;
}

static bool version_set_has(const struct version_set *set, int64_t version)
{
    return set->tree.root && version_tree_find(&set->tree, version);
}

int version_set_add(struct version_set *set, const struct entry *entry, struct slice key)
{
    struct entry copy = *entry;

    if (version_set_has(set, entry->version))
        return 0;

    if (array_reserve(set->entries, set->capacity, (size_t)set->tree.last_slot + 2) < 0)
        return -ENOMEM;

    /* What is in a memstore stays where it is. */
    if (!copy.item && arena_keep(&set->values, &copy.value) < 0)
        return -ENOMEM;
    copy.key = key;

    uint32_t slot = version_tree_add(&set->tree, entry->version);
    set->entries[slot] = copy;
    return slot ? 0 : -ENOMEM;
}

const struct entry *version_set_take(struct version_set *set)
{
    uint32_t slot = version_tree_at(&set->tree, 0);

    version_tree_remove(&set->tree, slot);
    return &set->entries[slot];
}

void version_set_clear(struct version_set *set)
{
    version_tree_clear(&set->tree);
    if (set->values.bytes)
        arena_clear(&set->values);
}

void version_set_release(struct version_set *set)
{
    if (!set->entries)
        return;
    version_tree_release(&set->tree);
    free(set->entries);
    arena_release(&set->values);
    *set = (struct version_set){0};
}

static void begin_generation(struct history_walk *history)
{
    history->generation++;
    history->rank = 0;
    history->ceiling = VERSION_MAX;
    history->floor = history->dated_floor;
    history->expired = -1;
    version_set_clear(&history->backdated);
    version_set_clear(&history->deleted);
}

int history_walk_start(struct history_walk *history)
{
    history->row_deletes_passed = 0;
    history->dated_floor = 0;
    history->must_advance = false;
    history->generation = -1;
    version_set_clear(&history->erased);
    begin_generation(history);

    int rc = buf_set(&history->key, history->source->entry.key);
    return rc < 0 ? rc : skip_later(history->rule, history->source, buf_slice(&history->key));
}

static int catch_up(struct history_walk *history)
{
    if (!history->must_advance)
        return 0;
    history->must_advance = false;
    return iterator_next(history->source);
}

enum {
    WITHIN_GENERATION = BOUNDARY_COLUMN_DELETE + 1
};

/* Says whether the source's next unread entry is in this generation, or else what boundary. */
static inline int look(struct history_walk *history)
{
    const struct row_deletes *row = history->row;
    const struct entry *entry = &history->source->entry;
    int rc = catch_up(history);

    if (rc < 0)
        return rc;
    if (!iterator_is_at(history->source, buf_slice(&history->key)))
        return BOUNDARY_END;

    size_t passed = history->row_deletes_passed;
    if (entry->sequence < (passed < row->count ? row->seen_past[passed] : row->final).sequence)
        return BOUNDARY_ROW_DELETE;
    return entry->kind == ENTRY_DELETE ? BOUNDARY_COLUMN_DELETE : WITHIN_GENERATION;
}

static int note_version_delete(struct history_walk *history, const struct entry *entry)
{
    history->floor = MAX(history->floor, entry->extra);
    return version_set_add(&history->deleted, entry, buf_slice(&history->key));
}

static int note_marker(struct history_walk *history, struct entry marker)
{
    struct marker_list *list = history->markers;

    marker.key = buf_slice(&history->key);
    marker.value = SLICE("");
    if (list && array_append(list->entries, list->count, list->capacity, marker) < 0)
        return -ENOMEM;
    if (!marker_erases(entry_marker(&marker)) || history->rule->sees_past_from == FOREVER)
        return 0;
    marker.extra = history->generation;
    return version_set_add(&history->erased, &marker, marker.key);
}

bool history_is_erased(const struct history_walk *history, int64_t version)
{
    const struct version_set *erased = &history->erased;
    uint32_t slot = erased->tree.root ? version_tree_find(&erased->tree, version) : 0;

    return slot && erased->entries[slot].extra < history->generation;
}

/* For an entry within a generation that is not a put. */
static int note_delete(struct history_walk *history, const struct entry *entry)
{
    return entry->kind == ENTRY_MARKER ? note_marker(history, *entry)
                                       : note_version_delete(history, entry);
}

/* Deleted, or written over by a later put at the same version. */
static bool is_hidden(const struct history_walk *history, int64_t version)
{
    return version < history->floor || version > history->ceiling ||
           version_set_has(&history->deleted, version) ||
           version_set_has(&history->backdated, version);
}

static bool is_read_again(const struct history_walk *history, const struct entry *copy)
{
    return copy->size > COPIED_VALUE_BYTES_MAX && !copy->item && history->source->ops->position;
}

void history_defer_value(struct history_walk *history, struct entry *copy,
                         struct entry_position *position)
{
    if (is_read_again(history, copy)) {
        *position = history->source->ops->position(history->source);
        copy->value = slice_of(position, sizeof(*position));
    }
}

static int set_aside(struct history_walk *history)
{
    struct entry entry = history->source->entry;
    struct entry_position position;

    history_defer_value(history, &entry, &position);
    return version_set_add(&history->backdated, &entry, buf_slice(&history->key));
}

static int read_at(struct history_walk *history, struct entry_position position,
                   const struct entry **entry)
{
    union source_iterator *file = history->rereader;

    if (!file && !(file = history->rereader = mem_zalloc(sizeof(*file))))
        return -ENOMEM;
    *entry = &file->any.entry;
    return source_iterator_read_at(file, position,
                                   (struct source_options){.policy = CACHE_IF_ROOM});
}

int history_fetch_value(struct history_walk *history, const struct entry *copy,
                        const struct entry **whole)
{
    int rc = 0;

    *whole = copy;
    if (is_read_again(history, copy))
        rc = read_at(history, position_of(copy), whole);
    return rc < 0 ? rc : 1;
}

int history_jump_to(struct history_walk *history, struct entry_position position, size_t rank,
                    const struct entry **version)
{
    struct version_set *backdated = &history->backdated;
    int rc = read_at(history, position, version);

    if (rc < 0)
        return rc;
    history->rank = (int64_t)rank + 1;
    history->ceiling = (*version)->version - 1;
    while (version_set_count(backdated) && version_set_at(backdated, 0)->version > history->ceiling)
        version_set_take(backdated);
    return 1;
}

/* Reads up to a put that no older entry is higher than, and leaves it unread: 1, or else 0. */
static int find_top(struct history_walk *history)
{
    const struct entry *entry = &history->source->entry;
    int rc;

    while ((rc = look(history)) == WITHIN_GENERATION) {
        if (!entry_is_put(entry))
            rc = note_delete(history, entry);
        else if (entry->kind != ENTRY_BACKDATED && entry->version < history->floor)
            return 0; /* nothing older is above the floor either */
        else if (is_hidden(history, entry->version))
            rc = 0;
        else if (entry->kind == ENTRY_BACKDATED)
            rc = set_aside(history);
        else
            return 1;
        history->must_advance = true;
        if (rc < 0 || (rc = history_step(history)) < 0)
            break;
    }
    return MIN(rc, 0);
}

int history_next(struct history_walk *history, const struct entry **version)
{
    const struct read_rule *rule = history->rule;
    struct version_set *backdated = &history->backdated;

    if (history->rank >= rule->retention.versions)
        return 0;

    int rc = find_top(history);
    if (rc < 0)
        return rc;

    const struct entry *top = rc ? &history->source->entry : NULL;
    if (version_set_count(backdated) &&
        (!top || version_set_at(backdated, 0)->version > top->version))
        top = version_set_take(backdated);
    else if (top)
        history->must_advance = true;
    else
        return 0;

    history->ceiling = top->version - 1;
    if (top->version < rule->expired_before && history->rank >= rule->retention.min_versions) {
        history->rank = INT64_MAX;
        return 0;
    }
    if (read_rule_expires(rule, top)) {
        history->expired = top->version;
        history->expired_sequence = top->sequence;
        history->rank = INT64_MAX;
        return 0;
    }
    history->rank++;
    *version = top;
    if (top->kind == ENTRY_PREFIX)
        return fail_stray_prefix();
    return top->kind == ENTRY_BACKDATED ? history_fetch_value(history, top, version) : 1;
}

int history_finish_generation(struct history_walk *history)
{
    const struct entry *entry = &history->source->entry;
    int rc;

    while ((rc = look(history)) == WITHIN_GENERATION) {
        if (!entry_is_put(entry) && note_delete(history, entry) < 0)
            return -ENOMEM;
        history->must_advance = true;
        history->steps++;
    }
    return rc;
}

static bool cross_dated_delete(struct history_walk *history, const struct entry *delete)
{
    if (history->rule->sees_past_from == FOREVER)
        return false;
    if (delete->version < history->rule->sees_past_from)
        history->dated_floor = MAX(history->dated_floor, MIN(delete->version, VERSION_MAX - 1) + 1);
    begin_generation(history);
    history->ceiling = delete->version; /* the higher versions were written again */
    history->floor = MAX(history->floor, delete->extra);
    history->must_advance = true;
    return true;
}

bool history_cross(struct history_walk *history, enum boundary boundary)
{
    if (boundary == BOUNDARY_COLUMN_DELETE && entry_is_dated_delete(&history->source->entry))
        return cross_dated_delete(history, &history->source->entry);
    if (boundary == BOUNDARY_ROW_DELETE && history->row_deletes_passed < history->row->count)
        history->row_deletes_passed++;
    else if (boundary == BOUNDARY_COLUMN_DELETE &&
             history->source->entry.version >= history->rule->sees_past_from)
        history->must_advance = true;
    else
        return false;
    begin_generation(history);
    return true;
}

int history_skip_column(struct history_walk *history)
{
    struct buf *key = &history->key;
    int rc = catch_up(history);

    if (rc < 0 || !iterator_is_at(history->source, buf_slice(key)))
        return rc;
    if (!buf_cstr(key))
        return buf_status(key);
    return iterator_skip_to(history->source, slice_of(key->data, key->len + 1));
}

void history_walk_end(struct history_walk *history)
{
    if (history->rereader)
        iterator_release(&history->rereader->any);
    free(history->rereader);
    buf_release(&history->key);
    version_set_release(&history->backdated);
    version_set_release(&history->deleted);
    version_set_release(&history->erased);
}
