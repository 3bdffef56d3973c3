#include "engine/local/scan/select.h"

#include "engine/local/common/key.h"
#include "engine/local/file/bloom.h"

static bool has_versions_in(const struct entry_source *source, const struct version_range *range)
{
    struct entry_stats contents = source_contents(source);

    return contents.max_version >= range->since &&
           (range->before == 0 || contents.min_version < range->before);
}

static bool may_share_rows(const struct store_file *file, const struct entry_source *other)
{
    if (!file || !other->file)
        return true;

    /* A row's deletes sort before its columns, so compare by rows rather than keys. */
    const struct file_summary *a = &file->summary;
    const struct file_summary *b = &other->file->summary;
    return slice_compare(key_stem(a->first_key), b->last_key) <= 0 &&
           slice_compare(key_stem(b->first_key), a->last_key) <= 0;
}

/* Whether any column of the family store could have more puts than its family keeps. */
static bool may_push_out(const struct family_place *place)
{
    const struct retention *retention = &place->family->retention;
    uint64_t depth = 0;

    for (size_t i = 0; i < place->family_store->count; i++)
        depth += source_contents(&place->family_store->sources[i]).depth;
    return depth > (uint64_t)(retention->ttl_ms != FOREVER && retention->min_versions
                                  ? retention->min_versions
                                  : retention->versions);
}

/* A source with no version in range still matters if it could delete or push out one that is. */
static bool matters_to_versions(const struct family_place *place, const struct entry_source *source,
                                const struct version_range *range)
{
    const struct family_store *family_store = place->family_store;

    if (has_versions_in(source, range))
        return true;

    const struct entry_stats *contents = source->file ? &source->file->summary.contents : NULL;
    if (contents && !contents->deletes &&
        (contents->max_version < range->since || !may_push_out(place)))
        return false;
    for (size_t i = 0; i < family_store->count; i++) {
        if (has_versions_in(&family_store->sources[i], range) &&
            may_share_rows(source->file, &family_store->sources[i]))
            return true;
    }
    return false;
}

static bool matters(const struct family_place *place, const struct entry_source *source,
                    const struct source_filter *selection)
{
    return selection->is_raw || matters_to_versions(place, source, &selection->versions);
}

static int is_needed(const struct family_place *place, const struct entry_source *source,
                     const struct source_filter *selection)
{
    struct counters *counters = selection->options.counters;

    if (!source->file)
        return source->memstore->entries > 0 && matters(place, source, selection);
    if (!store_file_overlaps(source->file, selection->keys) || !matters(place, source, selection)) {
        tally(&counters->range_skips, 1);
        return 0;
    }
    if (selection->stem.len == 0)
        return 1;

    struct file_reader reader = {source->file, selection->options.policy, counters};
    int rc = file_may_hold(&reader, bloom_hash(selection->stem), selection->keys.start, true);

    if (rc == 0)
        tally(&counters->bloom_skips, 1);
    return rc;
}

int select_sources(struct merge_iterator *merge, const struct family_place *place,
                   const struct source_filter *selection)
{
    const struct family_store *family_store = place->family_store;
    int rc = merge_init(merge, family_store->count);

    for (size_t i = 0; i < family_store->count && rc >= 0; i++) {
        rc = is_needed(place, &family_store->sources[i], selection);
        if (rc > 0)
            merge_add_source(merge, &family_store->sources[i], &selection->options);
    }
    return MIN(rc, 0);
}
