#include "engine/local/read/version_map.h"

#include "engine/base/bisect.h"
#include "engine/local/common/key.h"

/* A flush changes the sequence. A compaction lowers the file count, or else raises the sum. */
static struct file_set_id state_of(const struct family_store *family_store)
{
    struct file_set_id state = {family_store->flushed_sequence,
                                family_store_file_count(family_store)};

    for_each_file(source, family_store)
        state.file_number_sum += source->file->summary.number;
    return state;
}

static int64_t expired_before(const struct family_place *place, const struct read_view *read_view)
{
    return MAX(table_clock(place->table, read_view->now_ms) - place->family->retention.ttl_ms, 0);
}

bool version_map_fits(const struct version_map *map, const struct family_place *place,
                      const struct read_view *read_view)
{
    struct file_set_id state = state_of(place->family_store);

    return map->schema == place->table->schema && map->sequence <= read_view->sequence &&
           memcmp(&map->family_store, &state, sizeof(state)) == 0 &&
           expired_before(place, read_view) >= map->expired_before;
}

static void release_versions(struct positioned_versions *versions)
{
    version_tree_release(&versions->tree);
    free(versions->positions);
    free(versions->deadlines);
    *versions = (struct positioned_versions){0};
}

static int64_t deadline_in_slot(const struct positioned_versions *versions, uint32_t slot)
{
    return slot < versions->deadline_capacity ? versions->deadlines[slot] : NO_DEADLINE;
}

static int set_deadline(struct positioned_versions *versions, uint32_t slot, int64_t deadline_ms)
{
    size_t known = versions->deadline_capacity;

    if (deadline_ms == deadline_in_slot(versions, slot))
        return 0;
    if (array_reserve(versions->deadlines, versions->deadline_capacity, (size_t)slot + 1) < 0)
        return -ENOMEM;
    while (known < versions->deadline_capacity)
        versions->deadlines[known++] = NO_DEADLINE;
    versions->deadlines[slot] = deadline_ms;
    return 0;
}

/* A position with no holder removes the version. */
static int set_position(struct positioned_versions *versions, int64_t version,
                        struct entry_position position, int64_t deadline_ms)
{
    struct version_tree *tree = &versions->tree;
    uint32_t slot = version_tree_find(tree, version);

    if (!position.holder) {
        if (slot)
            version_tree_remove(tree, slot);
        return 0;
    }
    if (!slot) {
        if (array_reserve(versions->positions, versions->capacity, (size_t)tree->last_slot + 2) < 0)
            return -ENOMEM;
        slot = version_tree_add(tree, version);
    }
    if (slot)
        versions->positions[slot] = position;
    return slot ? set_deadline(versions, slot, deadline_ms) : -ENOMEM;
}

int version_map_build(struct version_map *map, const struct lookup_request *request)
{
    const struct family_place *place = request->place;
    struct lookup_request all = *request;
    const struct entry *found;
    struct column_lookup lookup;

    all.max_versions = ALL_VERSIONS;
    all.ignores_deadlines = true; /* a write must know of expired versions too */
    int rc = lookup_open(&lookup, &all);
    while (rc == 0 && (rc = lookup_next(&lookup, &found)) > 0) {
        rc = version_tree_count(&map->versions.tree) == request->max_versions
                 ? -E2BIG
                 : set_position(&map->versions, found->version, position_of(found),
                                found->deadline_ms);
    }
    lookup_release(&lookup);
    if (rc < 0) {
        version_map_release(map);
        return rc;
    }
    map->sequence = request->read_view->sequence;
    map->schema = schema_ref(place->table->schema);
    map->family_store = state_of(place->family_store);
    map->expired_before = expired_before(place, request->read_view);
    return 0;
}

static int change_version(struct version_map *map, int64_t version, struct entry_position position,
                          int64_t deadline_ms)
{
    struct positioned_versions *versions = &map->versions;

    if (map->unpublished_sequence && !map->has_delete) {
        uint32_t slot = version_tree_find(&versions->tree, version);
        struct undo_step step = {version,
                                 slot ? versions->positions[slot] : (struct entry_position){0},
                                 deadline_in_slot(versions, slot)};

        if (array_append(map->undo, map->undo_count, map->undo_capacity, step) < 0)
            return -ENOMEM;
    }
    return set_position(versions, version, position, deadline_ms);
}

/* Removes the lowest versions until at most `count` are left. */
static int keep_highest(struct version_map *map, size_t count)
{
    const struct version_tree *tree = &map->versions.tree;
    int rc = 0;

    while (rc == 0 && version_tree_count(tree) > count) {
        uint32_t lowest = version_tree_at(tree, version_tree_count(tree) - 1);

        rc = change_version(map, version_in_slot(tree, lowest), (struct entry_position){0},
                            NO_DEADLINE);
    }
    return rc;
}

static void delete_all(struct version_map *map)
{
    if (map->unpublished_sequence && !map->has_delete) {
        map->has_delete = true;
        map->before_delete = map->versions;
        map->versions = (struct positioned_versions){0};
    }
    version_tree_clear(&map->versions.tree);
}

/* The rules of history.h, applied forwards. */
static int replay(struct version_map *map, const struct entry *entry, size_t max_versions)
{
    if (entry->kind == ENTRY_DELETE)
        delete_all(map);
    if (entry->kind == ENTRY_DELETE || entry->kind == ENTRY_MARKER)
        return 0;

    bool is_put = entry_is_put(entry);
    int rc = change_version(map, entry->version,
                            is_put ? position_of(entry) : (struct entry_position){0},
                            entry->deadline_ms);
    size_t kept =
        is_put ? max_versions : version_tree_count_above(&map->versions.tree, entry->extra - 1);
    return rc < 0 ? rc : keep_highest(map, kept);
}

/* Newest first. */
struct item_list {
    const struct memstore_item **items;
    size_t count, capacity;
};

/* Adds the key's entries that came after `after`, as far back as a delete of them all. */
static int list_newer(struct item_list *list, const struct lookup_request *request,
                      struct slice key, uint64_t after)
{
    const struct family_store *family_store = request->place->family_store;

    for (size_t i = 0; i < family_store->memstore_count; i++) {
        struct memstore_iterator source;
        const struct entry *entry = &source.iterator.entry;

        memstore_iterator_init(&source, family_store->sources[i].memstore,
                               request->read_view->sequence);
        for (iterator_seek(&source.iterator, key); iterator_is_at(&source.iterator, key);
             iterator_next(&source.iterator)) {
            if (entry->sequence <= after)
                return 0;
            if (list->count >= request->max_steps)
                return -E2BIG;

            if (array_append(list->items, list->count, list->capacity, entry->item) < 0)
                return -ENOMEM;
            if (entry->kind == ENTRY_DELETE)
                return 0;
        }
    }
    return 0;
}

static int replay_after(struct version_map *map, const struct lookup_request *request,
                        uint64_t after)
{
    char space[128];
    struct buf row_key = BUF_IN(space);
    struct item_list row = {0}, column = {0};
    int rc = key_from_stem(&row_key, key_stem(request->key), KEY_ROW, SLICE(""));

    if (rc == 0)
        rc = list_newer(&row, request, buf_slice(&row_key), after);
    if (rc == 0)
        rc = list_newer(&column, request, request->key,
                        row.count ? memstore_item_entry(row.items[0]).sequence : after);
    if (rc == 0 && row.count)
        delete_all(map);
    while (rc == 0 && column.count) {
        struct entry entry = memstore_item_entry(column.items[--column.count]);

        rc = replay(map, &entry, (size_t)request->place->family->retention.versions);
    }
    free(row.items);
    free(column.items);
    buf_release(&row_key);
    return rc;
}

int version_map_catch_up(struct version_map *map, const struct lookup_request *request,
                         uint64_t published)
{
    if (map->sequence < published) {
        struct lookup_request earlier = *request;
        struct read_view read_view = {published, request->read_view->now_ms};

        earlier.read_view = &read_view;
        int rc = replay_after(map, &earlier, map->sequence);
        if (rc < 0)
            return rc;
        map->sequence = published;
    }

    uint64_t replayed = map->unpublished_sequence;
    if (request->read_view->sequence == MAX(replayed, published))
        return 0;
    map->unpublished_sequence = request->read_view->sequence;

    int rc = replay_after(map, request, MAX(replayed, published));
    if (rc < 0)
        map->unpublished_sequence = replayed;
    return rc;
}

void version_map_undo(struct version_map *map)
{
    int rc = 0;

    if (map->has_delete) {
        release_versions(&map->versions);
        map->versions = map->before_delete;
        map->before_delete = (struct positioned_versions){0};
    }
    while (rc == 0 && map->undo_count) {
        const struct undo_step *step = &map->undo[--map->undo_count];

        rc = set_position(&map->versions, step->version, step->position, step->deadline_ms);
    }
    free(map->undo);
    map->undo = NULL;
    map->undo_capacity = map->unpublished_sequence = 0;
    map->has_delete = false;
    if (rc < 0)
        version_map_release(map);
}

int64_t version_map_deadline(const struct version_map *map, size_t rank)
{
    return deadline_in_slot(&map->versions, version_tree_at(&map->versions.tree, rank));
}

static size_t count_kept_by_family(const struct version_map *map, const struct family_place *place,
                                   const struct read_view *read_view)
{
    const struct version_tree *tree = &map->versions.tree;
    size_t unexpired = version_tree_count_above(tree, expired_before(place, read_view) - 1);

    return MAX(unexpired,
               MIN(version_tree_count(tree), (size_t)place->family->retention.min_versions));
}

size_t version_map_visible(const struct version_map *map, const struct family_place *place,
                           const struct read_view *read_view)
{
    int64_t now_ms = table_clock(place->table, read_view->now_ms);
    size_t count = count_kept_by_family(map, place, read_view);

    if (map->versions.deadlines)
        bisect(count, 0, count, !deadline_has_passed(version_map_deadline(map, count), now_ms));
    return count;
}

int64_t version_map_expired(const struct version_map *map, const struct family_place *place,
                            const struct read_view *read_view)
{
    const struct version_tree *tree = &map->versions.tree;
    size_t visible = version_map_visible(map, place, read_view);

    return visible < count_kept_by_family(map, place, read_view)
               ? version_in_slot(tree, version_tree_at(tree, visible))
               : -1;
}

size_t version_map_bytes(const struct version_map *map)
{
    return map->versions.tree.capacity * sizeof(struct version_node) +
           map->versions.capacity * sizeof(struct entry_position) +
           map->versions.deadline_capacity * sizeof(int64_t);
}

void version_map_release(struct version_map *map)
{
    release_versions(&map->versions);
    release_versions(&map->before_delete);
    free(map->undo);
    schema_unref(map->schema);
    *map = (struct version_map){0};
}
