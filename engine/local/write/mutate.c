#include "engine/local/write/mutate.h"

#include <inttypes.h>

#include "engine/local/key.h"
#include "engine/local/log/record.h"
#include "engine/local/read/lookup.h"

/* One mutation on its way into one shelf. The key is the writer's. */
struct change {
    struct writer *writer;
    const struct catalog *catalog;
    struct mutation *mutation;
    struct place place;
    struct entry entry;
};

static int add_entry(struct change *change)
{
    struct writer *writer = change->writer;
    const struct place *place = &change->place;
    struct memstore *memstore = shelf_active(place->shelf);
    uint64_t memory_before = memstore->bytes;
    size_t record_before = writer->record.len;
    struct memstore_item **items =
        mem_grow(writer->items, &writer->item_capacity, writer->item_count + 1, sizeof(*items));

    if (!items)
        return -ENOMEM;
    writer->items = items;
    if (memory_before == 0)
        memstore->first_write_ms = writer->moment.now_ms;

    change->entry.sequence = writer->moment.sequence + 1;
    int rc = memstore_add(memstore, &change->entry, &items[writer->item_count]);
    if (memstore->bytes != memory_before) {
        writer->memory_added += memstore->bytes - memory_before;
        writer->wants_flush |=
            memory_before == 0 ||
            shelf_memory(place->shelf) >=
                (uint64_t)catalog_tuning(change->catalog, place->table).flush_size;
    }
    if (rc < 0)
        return rc;
    writer->item_count++;
    writer->moment.sequence++;

    record_add(&writer->record, (struct address){place->table->schema->id, place->family->id},
               &change->entry);
    tally_alone(&place->table->life->counters.log_bytes, writer->record.len - record_before);
    return buf_status(&writer->record);
}

/* The column's visible versions from `since` up, those of this batch included. */
static int look_up(const struct change *change, int64_t since, uint32_t max_versions,
                   struct lookup *lookup)
{
    return lookup_open(lookup, &change->place, &change->writer->moment, change->entry.key,
                       (struct version_range){.since = since}, max_versions);
}

/* Sets `*newest` to the column's newest version if that is at least `since`, else to -1. */
static int find_newest(const struct change *change, int64_t since, int64_t *newest)
{
    const struct entry *found;
    struct lookup lookup;

    *newest = -1;
    /* The usual case, and why a put costs no read. */
    if (!shelf_may_hold_since(change->place.shelf, change->entry.key, since))
        return 0;

    int rc = look_up(change, since, 1, &lookup);
    if (rc == 0 && (rc = lookup_next(&lookup, &found)) > 0)
        *newest = found->version;
    lookup_release(&lookup);
    return MIN(rc, 0);
}

static int64_t expired_before(const struct change *change)
{
    const struct place *place = &change->place;

    return table_clock(place->table, change->writer->moment.now_ms) -
           place->family->retention.ttl_ms;
}

/* The wall clock, unless that was set so far back that the write would expire at once. */
static int64_t version_for_now(const struct change *change)
{
    const struct writer *writer = change->writer;

    return writer->wall_ms >= expired_before(change) ? writer->wall_ms : writer->moment.now_ms;
}

static int follow_newest(struct change *change, int64_t newest)
{
    if (change->mutation->version == VERSION_NEWEST && newest >= 0)
        change->entry.version = newest;
    else if (newest < VERSION_MAX)
        change->entry.version = MAX(newest + 1, version_for_now(change));
    else
        return fail(ERANGE, "the cell has the highest possible version; delete that one first");
    return 0;
}

/* 1 if a put at the chosen version would be visible, having marked it if it is backdated. */
static int place_chosen_version(struct change *change)
{
    const struct retention *retention = &change->place.family->retention;
    int64_t version = change->entry.version = change->mutation->version;
    bool is_expired = version < expired_before(change);
    int64_t room = is_expired ? retention->min_versions : retention->versions;
    int64_t above = 0;

    if (room > 0 && shelf_max_version(change->place.shelf) > version) {
        const struct entry *found;
        struct lookup lookup;
        int rc = look_up(change, version + 1, (uint32_t)room, &lookup);

        while (rc >= 0 && (rc = lookup_next(&lookup, &found)) > 0)
            above++;
        lookup_release(&lookup);
        if (rc < 0)
            return rc;
    }
    if (above > 0)
        change->entry.kind = ENTRY_BACKDATED;
    if (above < room || change->mutation->skip_if_invisible)
        return above < room;
    if (is_expired)
        return fail(ERANGE, "version %" PRId64 " has already expired; see %s:ttl in .schema",
                    version, change->place.family->name);
    return fail(ERANGE, "version %" PRId64 " is older than all %" PRId64 " that the cell keeps",
                version, room);
}

static int prepare_put(struct change *change)
{
    int64_t version = change->mutation->version;
    int64_t newest;

    if (version >= 0)
        return place_chosen_version(change);

    int rc = find_newest(change, version == VERSION_NEWEST ? 0 : version_for_now(change), &newest);
    if (rc == 0)
        rc = follow_newest(change, newest);
    return rc < 0 ? rc : 1;
}

static bool is_latest_in_memstore(const struct change *change, const struct entry *entry)
{
    struct memstore_iterator latest;

    memstore_iterator_init(&latest, shelf_active(change->place.shelf), UINT64_MAX);
    iterator_seek(&latest.iterator, change->entry.key);
    return entry->item && latest.iterator.valid && latest.iterator.entry.item == entry->item;
}

/*
 * Only the new part is kept if the rest is right behind it in the same memstore. Otherwise the
 * value is written whole, once, so that no file or flush ever depends on another.
 */
static int extend(struct change *change, const struct entry *base)
{
    struct buf *joined = &change->writer->value;
    struct entry *entry = &change->entry;
    int64_t limit = change->catalog->settings.max_value_size;
    struct slice value;

    entry->size += base->size;
    if (entry->size > (uint64_t)limit)
        return fail(EFBIG, "the value would grow past max_value_size (%" PRId64 " bytes)", limit);
    if (is_latest_in_memstore(change, base)) {
        entry->kind = ENTRY_APPEND;
        return 0;
    }

    int rc = entry_value(base, joined, &value);
    if (rc == 0 && base->kind != ENTRY_APPEND)
        buf_set(joined, value);
    buf_add_slice(joined, entry->value);
    entry->value = buf_slice(joined);
    return buf_status(joined);
}

static int prepare_append(struct change *change)
{
    int64_t chosen = change->mutation->version;
    const struct entry *base = NULL;
    struct lookup lookup;
    int64_t newest = -1;
    int rc = look_up(change, 0, 1, &lookup);

    if (rc == 0 && (rc = lookup_next(&lookup, &base)) > 0) {
        newest = base->version;
        rc = extend(change, base);
    }
    lookup_release(&lookup);
    if (rc < 0)
        return rc;

    if (chosen < 0)
        return follow_newest(change, newest) < 0 ? -ERANGE : 1;
    if (chosen >= newest)
        return place_chosen_version(change);
    return fail(ERANGE, "an append cannot go beneath the newest version, %" PRId64, newest);
}

static int put(struct change *change)
{
    struct mutation *mutation = change->mutation;
    struct entry *entry = &change->entry;

    entry->value = mutation->value;
    entry->size = mutation->value.len;
    entry->has_extra = mutation->has_mtime;
    entry->extra = mutation->mtime_ns;

    int rc = mutation->kind == MUTATION_PUT ? prepare_put(change) : prepare_append(change);
    mutation->stored_version = rc > 0 ? entry->version : -1;
    mutation->stored_size = entry->size;
    return rc > 0 ? add_entry(change) : rc;
}

static int delete_version(struct change *change)
{
    int64_t version = change->mutation->version;
    int64_t lowest = 0;
    bool exists = false;
    const struct entry *found;
    struct lookup lookup;
    int rc = look_up(change, 0, ALL_VERSIONS, &lookup);

    while (rc >= 0 && (rc = lookup_next(&lookup, &found)) > 0) {
        exists |= found->version == version;
        lowest = found->version;
    }
    lookup_release(&lookup);
    if (rc < 0 || !exists)
        return rc;

    change->entry.kind = ENTRY_DELETE_VERSION;
    change->entry.version = version;
    change->entry.has_extra = true;
    change->entry.extra = lowest + (lowest == version);
    return add_entry(change);
}

static int delete_all(struct change *change)
{
    if (shelf_max_version(change->place.shelf) < 0)
        return 0;
    change->entry.kind = ENTRY_DELETE;
    change->entry.version = change->writer->moment.now_ms;
    return add_entry(change);
}

/* The evidence for telling that a table's keys are sequential. Short of memory it is just off. */
static void note_row(struct table_life *life, struct slice row)
{
    int order = slice_compare(row, buf_slice(&life->last_row));

    if (order == 0)
        return;
    buf_set(&life->last_row, row);
    tally_alone(&life->counters.rows_written, 1);
    tally_alone(order > 0 ? &life->counters.rows_ascending : &life->counters.rows_descending, 1);

    bool is_highest = order > 0 && slice_compare(row, buf_slice(&life->highest_row)) > 0;
    bool is_lowest = life->lowest_row.len == 0 ||
                     (order < 0 && slice_compare(row, buf_slice(&life->lowest_row)) < 0);
    if (is_highest)
        buf_set(&life->highest_row, row);
    if (is_lowest)
        buf_set(&life->lowest_row, row);
    tally_alone(&life->counters.rows_at_edge, is_highest || is_lowest);
}

static void count_mutation(struct table *table, size_t region_at, const struct mutation *mutation)
{
    struct counters *counters = &table->life->counters;

    tally_alone(&table->regions[region_at]->life->writes, 1);
    tally_alone(mutation_is_delete(mutation) ? &counters->deletes : &counters->puts, 1);
    tally_alone(&counters->user_bytes, mutation->row.len + mutation->family.len +
                                           mutation->qualifier.len + mutation->value.len);
    if (!mutation_is_delete(mutation))
        note_row(table->life, mutation->row);
}

int apply_mutation(struct writer *writer, const struct catalog *catalog, struct mutation *mutation)
{
    struct table *table = catalog_find_id(catalog, mutation->table);
    int family_at = schema_family_index(table->schema, mutation->family);
    int rc = mutation->kind >= MUTATION_DELETE_FAMILY
                 ? key_for_row(&writer->key, mutation->row, KEY_ROW)
                 : key_for_column(&writer->key, mutation->row, mutation->qualifier);

    if (rc < 0)
        return rc;

    struct slice key = buf_slice(&writer->key);
    size_t region_at = table_find_region(table, key);
    for (size_t i = 0; i < table->schema->family_count && rc == 0; i++) {
        if ((int)i != family_at && mutation->kind != MUTATION_DELETE_ROW)
            continue;

        struct change change = {writer, catalog, mutation, place_in(table, region_at, i), {key}};
        if (!mutation_is_delete(mutation))
            rc = put(&change);
        else if (mutation->kind == MUTATION_DELETE_VERSION)
            rc = delete_version(&change);
        else
            rc = delete_all(&change);
    }
    if (rc == 0)
        count_mutation(table, region_at, mutation);
    return rc;
}
