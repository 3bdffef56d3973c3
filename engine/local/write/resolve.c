#include "engine/local/write/resolve.h"

#include <inttypes.h>

#include "engine/base/coding.h"
#include "engine/local/common/clock.h"
#include "engine/local/common/key.h"
#include "engine/local/read/get.h"
#include "engine/local/scan/recoverable.h"
#include "engine/local/write/dated_delete.h"
#include "engine/local/write/deadlines.h"

/* Of the column's visible versions, those of this batch included. */
static int take_census(struct family_write *change, struct version_census *census)
{
    return count_versions(&change->writer->reads, &change->place, change->result.entry.key, census);
}

/* Sets `*newest` to the column's newest version if that is at least `since`, else to -1. */
static int find_newest(struct family_write *change, int64_t since, int64_t *newest)
{
    struct version_census census = {.since = since, .limit = 1, .highest = -1};
    int rc = 0;

    /* Usually no source can have such a version, so a put needs no read. */
    if (family_store_may_hold_since(change->place.family_store, change->result.entry.key, since))
        rc = take_census(change, &census);
    *newest = census.highest;
    return rc;
}

static int64_t expired_before(const struct family_write *change)
{
    return table_clock(change->place.table, change->writer->reads.read_view.now_ms) -
           change->place.family->retention.ttl_ms;
}

/* The wall clock, unless that was set so far back that the write would expire at once. */
static int64_t version_for_now(const struct family_write *change)
{
    const struct batch_writer *writer = change->writer;

    return writer->wall_ms >= expired_before(change) ? writer->wall_ms
                                                     : writer->reads.read_view.now_ms;
}

static int follow_newest(struct family_write *change, int64_t newest)
{
    if (change->mutation->version == VERSION_NEWEST && newest >= 0)
        change->result.entry.version = newest;
    else if (newest < VERSION_MAX)
        change->result.entry.version = MAX(newest + 1, version_for_now(change));
    else
        return fail(ERANGE, "the cell has the highest possible version; delete that one first");
    return 0;
}

/* 1 if a put at the chosen version would be visible, having marked it if it is backdated. */
static int place_chosen_version(struct family_write *change)
{
    const struct retention *retention = &change->place.family->retention;
    int64_t version = change->result.entry.version = change->mutation->version;
    bool is_expired = version < expired_before(change);
    int64_t room = is_expired ? retention->min_versions : retention->versions;
    struct version_census higher = {.limit = (uint32_t)MIN(room, ALL_VERSIONS)};

    if (room > 0 && family_store_max_version(change->place.family_store) > version) {
        higher.since = version + 1;

        int rc = take_census(change, &higher);
        if (rc < 0)
            return rc;
    }
    if (higher.count > 0)
        change->result.entry.kind = ENTRY_BACKDATED;
    if (higher.count < room || change->mutation->skip_if_invisible)
        return higher.count < room;
    if (is_expired)
        return fail(ERANGE, "version %" PRId64 " has already expired; see %s:ttl in .schema",
                    version, change->place.family->name);
    return fail(ERANGE, "version %" PRId64 " is older than all %" PRId64 " that the cell keeps",
                version, room);
}

static int prepare_put(struct family_write *change)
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

int resolution_prepend(struct family_write *change, const struct entry *entry)
{
    struct prior_entry *prior = arena_alloc(change->arena, sizeof(*prior));
    struct buf joined = {0};

    if (!prior)
        return -ENOMEM;
    *prior = (struct prior_entry){*entry, change->result.prior};
    change->result.prior = prior;

    int rc = entry_value(entry, &joined, &prior->entry.value);
    if (rc == 0)
        rc = arena_keep(change->arena, &prior->entry.value);
    buf_release(&joined);
    return rc;
}

bool is_latest_in_memstore(const struct family_write *change, const struct memstore_item *item)
{
    struct memstore *active = family_store_active(change->place.family_store);
    struct entry newest;

    return item && memstore_newest_put(active, change->result.entry.key, &newest) &&
           newest.item == item;
}

/*
 * Only the new part is kept if the rest is right behind it in the same memstore. Otherwise the
 * value is written whole, once, so that no file or flush ever depends on another.
 */
static int extend(struct family_write *change, const struct entry *base, int64_t limit)
{
    struct buf *joined = &change->writer->value;
    struct entry *entry = &change->result.entry;
    struct slice value;

    /* With a deadline of its own, rewritten versions may come between an append and its base. */
    const struct memstore_item *item = change->mutation->deadline_ms ? NULL : base->item;

    entry->size += base->size;
    if (entry->size > (uint64_t)limit)
        return fail(EFBIG, "the value would grow past max_value_size (%" PRId64 " bytes)", limit);
    if (is_latest_in_memstore(change, item)) {
        entry->kind = ENTRY_APPEND;
        return 0;
    }

    int rc = entry_value(base, joined, &value);
    if (rc == 0 && base->kind != ENTRY_APPEND)
        buf_set(joined, value);
    buf_add_slice(joined, entry->value);
    entry->value = buf_slice(joined);
    change->result.base = item;
    return buf_status(joined);
}

static int prepare_append(struct family_write *change, int64_t max_value_size)
{
    int64_t chosen = change->mutation->version;
    const struct entry *base = NULL;
    struct column_lookup lookup;
    int64_t newest = -1;
    int rc = get_highest(&change->writer->reads, &change->place, change->result.entry.key,
                         (struct version_range){0}, 0, &lookup, &base);

    if (rc > 0) {
        newest = base->version;
        change->result.entry.deadline_ms = base->deadline_ms;
        rc = extend(change, base, max_value_size);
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

static void fill_receipt(const struct mutation *mutation)
{
    store_u64(mutation->receipt->version, (uint64_t)mutation->stored_version);
    store_u64(mutation->receipt->size, mutation->stored_size);
    store_u64(mutation->receipt->deadline_ms, (uint64_t)mutation->stored_deadline_ms);
}

/* These three return whether the entry is needed. */

static int put(struct family_write *change, int64_t max_value_size)
{
    struct mutation *mutation = change->mutation;
    struct entry *entry = &change->result.entry;

    entry->value = mutation->value;
    entry->size = mutation->value.len;
    entry->has_extra = mutation->has_mtime;
    entry->extra = mutation->mtime_ns;

    int rc = mutation->kind == MUTATION_PUT ? prepare_put(change)
                                            : prepare_append(change, max_value_size);
    if (rc > 0 && (rc = resolve_deadline(change)) == 0)
        rc = 1;
    entry->written_ms = entry->version == change->writer->wall_ms ? 0 : change->writer->wall_ms;
    mutation->stored_written_ms = entry->written_ms;
    mutation->stored_version = rc > 0 ? entry->version : -1;
    mutation->stored_deadline_ms = entry->deadline_ms;
    mutation->stored_size = entry->size;
    if (mutation->receipt)
        fill_receipt(mutation);
    if (rc > 0 && mutation->expected_size && mutation->expected_size != entry->size)
        return fail(EOUT_OF_STEP, "the value that an append extends is not the same in the copy");
    return rc;
}

static int64_t time_before_leap(const struct family_write *change, int64_t least_leap_ms)
{
    int64_t now_ms = change->writer->reads.read_view.now_ms;

    if (change->place.family->retention.ttl_ms == FOREVER &&
        !family_store_has_deadlines(change->place.family_store) && !change->mutation->deadline_ms)
        return now_ms;
    return clock_before_leap_ms(&change->writer->local->clock, now_ms, least_leap_ms);
}

/* A carried version has expired, so it is placed by the clock before the leap. */
static int put_carried(struct family_write *change, int64_t max_value_size)
{
    struct read_view *read_view = &change->writer->reads.read_view;
    int64_t now_ms = read_view->now_ms;

    read_view->now_ms = time_before_leap(change, ANY_LEAP);
    int rc = put(change, max_value_size);
    read_view->now_ms = now_ms;
    return rc;
}

/* Makes the census take in the recoverable versions, so that a delete's floor spares them. */
static int add_recoverable(struct family_write *change, struct version_census *all)
{
    struct read_view *read_view = &change->writer->reads.read_view;
    int64_t now_ms = read_view->now_ms;
    int64_t shown = all->count;

    /* One that is spared would move up into the gap, and be shown although it has expired. */
    bool can_spare = shown > change->place.family->retention.min_versions;

    read_view->now_ms = time_before_leap(change, can_spare ? ANY_LEAP : LONG_LEAP);
    int rc = read_view->now_ms < now_ms ? take_census(change, all) : 0;
    read_view->now_ms = now_ms;
    return rc == 0 && !can_spare && all->count > shown ? fail_recoverable(change->place.table) : rc;
}

static int delete_version(struct family_write *change)
{
    int64_t version = change->mutation->version;
    struct version_census all = {.limit = ALL_VERSIONS, .sought = version};
    int rc = take_census(change, &all);

    if (rc < 0 || !all.has_sought)
        return rc;
    rc = add_recoverable(change, &all);
    if (rc < 0)
        return rc;

    change->result.entry.kind = ENTRY_DELETE_VERSION;
    change->result.entry.version = version;
    change->result.entry.has_extra = true;
    change->result.entry.extra = all.lowest + (all.lowest == version && version < VERSION_MAX);
    return 1;
}

static int delete_all(struct family_write *change)
{
    int64_t now_ms = change->writer->reads.read_view.now_ms;
    int64_t made_ms = change->mutation->made_ms;

    if (family_store_max_version(change->place.family_store) < 0)
        return 0;

    change->result.entry.kind = ENTRY_DELETE;
    change->result.entry.version = made_ms ? MIN(made_ms, now_ms) : now_ms;
    return 1;
}

static int mark(struct family_write *change)
{
    change->result.entry.kind = ENTRY_MARKER;
    change->result.entry.version = change->mutation->version;
    change->result.entry.has_extra = true;
    change->result.entry.extra = change->mutation->marker;
    return 1;
}

int resolve_write(struct family_write *change, int64_t max_value_size)
{
    int rc;

    if (change->mutation->is_carried)
        rc = put_carried(change, max_value_size);
    else if (!mutation_is_delete(change->mutation))
        rc = put(change, max_value_size);
    else if (change->mutation->kind == MUTATION_DELETE_VERSION && change->mutation->is_dated)
        rc = resolve_dated_delete(change, time_before_leap(change, ANY_LEAP));
    else if (change->mutation->kind == MUTATION_DELETE_VERSION)
        rc = delete_version(change);
    else if (change->mutation->kind == MUTATION_MARKER)
        rc = mark(change);
    else
        rc = delete_all(change);
    change->result.is_needed = rc > 0;
    return MIN(rc, 0);
}

int for_each_family_write(struct batch_writer *writer, const struct catalog *catalog,
                          struct mutation *mutation, write_visit *visit, void *arg)
{
    struct table *table = catalog_find_id(catalog, mutation->table);
    int family_at = schema_family_index(table->schema, mutation->family);
    int rc = mutation_spans_columns(mutation)
                 ? key_for_row(&writer->key, mutation->row, KEY_ROW)
                 : key_for_column(&writer->key, mutation->row, mutation->qualifier);

    if (rc < 0)
        return rc;

    struct slice key = buf_slice(&writer->key);
    size_t region_at = writer->region_at = table_find_region(table, key);
    writer->table = table;
    for (size_t i = 0; i < table->schema->family_count && rc == 0; i++) {
        if ((int)i == family_at || mutation->kind == MUTATION_DELETE_ROW)
            rc = visit(
                &(struct family_write){writer, mutation, place_in(table, region_at, i), {{key}}},
                arg);
    }
    return rc;
}
