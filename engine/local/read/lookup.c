#include "engine/local/read/lookup.h"

#include "engine/local/file/bloom.h"
#include "engine/local/key.h"

struct column_request column_request_for(const struct place *place, const struct moment *moment,
                                         struct version_range range, uint32_t max_versions)
{
    return (struct column_request){
        .retention = &place->family->retention,
        .now_ms = table_clock(place->table, moment->now_ms),
        .clock_is_stopped = place->table->schema->is_snapshot,
        .range = range,
        .max_versions = max_versions,
    };
}

/* Whether the source could hold `key`, which is the column's or its row's. */
static int may_hold(struct lookup *lookup, const struct source *source, struct slice key)
{
    struct counters *counters = lookup->options.counters;
    struct store_file *file = source->file;

    if (!file)
        return memstore_may_hold(source->memstore, key);
    if (slice_compare(key, file->summary.first_key) < 0 ||
        slice_compare(key, file->summary.last_key) > 0) {
        tally(&counters->range_skips, 1);
        return 0;
    }

    int rc = store_file_may_hold(file, lookup->stem_hash, key);
    if (rc == 0)
        tally(&counters->bloom_skips, 1);
    return rc;
}

/* Returns whether it is then at the key. */
static int seek_in(struct lookup *lookup, const struct source *source, struct slice key)
{
    int rc = may_hold(lookup, source, key);

    if (rc <= 0)
        return rc;
    if (!lookup->current.any.ops)
        source_iterator_init(&lookup->current, source, lookup->options);
    rc = iterator_seek(&lookup->current.any, key);
    return rc < 0 ? rc : iterator_is_at(&lookup->current.any, key);
}

static int gather_row_deletes(struct lookup *lookup, const struct source *source)
{
    struct column_reader *column = &lookup->column;
    char space[128];
    struct buf row_key = BUF_IN(space);
    int rc = key_from_stem(&row_key, lookup->stem, KEY_ROW, SLICE(""));

    if (rc == 0)
        rc = seek_in(lookup, source, buf_slice(&row_key));
    if (rc > 0)
        rc = row_deletes_gather(&column->row, &column->rule, &lookup->current.any,
                                buf_slice(&row_key));
    if (column->row.final.sequence)
        lookup->end = lookup->next_source;
    buf_release(&row_key);
    return rc;
}

static int show(struct lookup *lookup, int rc)
{
    lookup->chain.valid = rc > 0;
    if (rc > 0)
        lookup->chain.entry = lookup->current.any.entry;
    return MIN(rc, 0);
}

static int open_next_source(struct lookup *lookup)
{
    int rc = 0;

    while (rc == 0 && lookup->next_source < lookup->end) {
        const struct source *source = lookup->next_source++;
        uint64_t row_deletes = source->file ? source->file->summary.contents.row_deletes
                                            : source->memstore->row_deletes;

        iterator_release(&lookup->current.any);
        if (row_deletes)
            rc = gather_row_deletes(lookup, source);
        if (rc == 0)
            rc = seek_in(lookup, source, lookup->key);
    }
    return show(lookup, rc);
}

static int chain_next(struct iterator *chain)
{
    struct lookup *lookup = container_of(chain, struct lookup, chain);
    int rc = iterator_next(&lookup->current.any);

    if (rc == 0 && !iterator_is_at(&lookup->current.any, lookup->key))
        return open_next_source(lookup);
    return show(lookup, rc < 0 ? rc : 1);
}

/* Each filter costs a cache miss. This way they are paid together, while the memstore is searched.
 */
static void prefetch_filters(struct lookup *lookup)
{
    if (lookup->end == lookup->next_source || !lookup->end[-1].file)
        return;
    lookup->stem_hash = bloom_hash(lookup->stem);
    for (const struct source *source = lookup->end - 1; source->file; source--)
        store_file_prefetch_filter(source->file, lookup->stem_hash);
}

int lookup_open(struct lookup *lookup, const struct place *place, const struct moment *moment,
                struct slice key, struct version_range range, uint32_t max_versions)
{
    static const struct iterator_ops chain_ops = {.next = chain_next};
    struct column_request request = column_request_for(place, moment, range, max_versions);
    const struct shelf *shelf = place->shelf;

    lookup->chain.ops = &chain_ops;
    column_reader_init(&lookup->column, &lookup->chain, &request);
    lookup->next_source = shelf->sources;
    lookup->end = shelf->sources + shelf->count;
    lookup->options =
        (struct source_options){moment->sequence, CACHE_EVICT_FOR, &place->table->life->counters};
    lookup->current.any.ops = NULL;
    lookup->key = key;
    lookup->stem = key_stem(key);

    /* The oldest sources cannot matter if all their versions are too low. */
    while (range.since && lookup->end > shelf->sources &&
           source_contents(lookup->end - 1).max_version < range.since)
        lookup->end--;

    prefetch_filters(lookup);
    int rc = open_next_source(lookup);
    lookup->has_column = lookup->chain.valid;
    return lookup->has_column ? column_begin(&lookup->column) : rc;
}

void lookup_release(struct lookup *lookup)
{
    iterator_release(&lookup->current.any);
    column_reader_release(&lookup->column);
}

static int read_cell(const struct place *place, const struct moment *moment, struct slice key,
                     const struct get *get, struct cell *cell, struct buf *value)
{
    const struct entry *version;
    struct lookup lookup;
    int rc = lookup_open(&lookup, place, moment, key, get->versions, 1);

    if (rc == 0 && (rc = lookup_next(&lookup, &version)) > 0) {
        *cell = (struct cell){.row = get->row, .family = get->family, .qualifier = get->qualifier};
        rc = column_describe(&lookup.column, version, get->size_only, value, cell);
        if (rc == 0 && !get->size_only && version->kind != ENTRY_APPEND) {
            rc = buf_set(value, cell->value);
            cell->value = buf_slice(value);
        }
        rc = rc < 0 ? rc : 1;
    }
    lookup_release(&lookup);
    return rc;
}

int catalog_get(const struct catalog *catalog, const struct moment *moment, const struct get *get,
                struct cell *cell, struct buf *value)
{
    struct table *table = catalog_find_id(catalog, get->table);

    if (!table)
        return fail_table_gone();

    int family_at = schema_family_index(table->schema, get->family);
    tally(&table->life->counters.gets, 1);
    if (family_at < 0 || get->row.len == 0)
        return 0;

    char space[256];
    struct buf key = BUF_IN(space);
    int rc = key_for_column(&key, get->row, get->qualifier);
    if (rc == 0) {
        struct place place =
            place_in(table, table_find_region(table, buf_slice(&key)), (size_t)family_at);

        tally(&place.region->life->reads, 1);
        rc = read_cell(&place, moment, buf_slice(&key), get, cell, value);
    }
    buf_release(&key);
    return rc;
}
