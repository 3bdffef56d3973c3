#include "engine/local/background/rewrite.h"

#include "engine/base/task.h"
#include "engine/local/background/recent.h"
#include "engine/local/common/key.h"
#include "engine/local/file/file_writer.h"
#include "engine/local/read/history.h"
#include "engine/local/read/merge.h"
#include "engine/local/scan/table_times.h"

enum {
    /* How often to ask whether the work is still wanted. */
    KEYS_PER_CHECK = 4096,
    BYTES_PER_CHECK = 4 * MIB,
};

struct file_rewriter {
    struct merge_iterator sources;
    struct read_rule rule;
    struct row_deletes row;
    struct history_walk history;
    struct file_writer writer;
    struct recent_copier recent; /* its `sources` is NULL without history= */
    struct buf stem;
    struct buf scratch;
    bool takes_oldest; /* so there is nothing beneath for a delete to hide */
    bool is_flush;
    struct marker_list markers; /* of the current generation */

    int64_t now_ms, redates_until_ms; /* see struct rewrite_rule */
    int64_t ceiling;                  /* beneath what this generation has written */
    int64_t last_deadline_ms;         /* that it has written */
};

static bool is_misdated(const struct file_rewriter *self, int64_t version)
{
    return version > self->now_ms && version <= self->redates_until_ms;
}

/* Versions come from the highest, and must stay distinct and in that order. */
static void redate(struct file_rewriter *self, struct entry *entry)
{
    if (is_misdated(self, entry->version)) {
        /* The version keeps the time that it was given to live. */
        if (entry->deadline_ms)
            entry->deadline_ms = self->now_ms + MAX(entry->deadline_ms - entry->version, 0);
        entry->version = self->now_ms;
    }
    if (is_misdated(self, entry->written_ms))
        entry->written_ms = self->now_ms;
    if (entry_is_put(entry)) {
        entry->version = MIN(entry->version, self->ceiling);
        self->ceiling = entry->version - 1;
        self->last_deadline_ms = entry->deadline_ms =
            earlier_deadline(entry->deadline_ms, self->last_deadline_ms);
    }
}

static int emit(struct file_rewriter *self, const struct entry *entry)
{
    struct entry copy = *entry;
    int rc = entry_value(entry, &self->scratch, &copy.value);

    copy.history_ms = 0;
    if (copy.kind == ENTRY_APPEND || (copy.kind == ENTRY_BACKDATED && self->takes_oldest))
        copy.kind = ENTRY_PUT;
    if (entry_is_dated_delete(entry) && self->takes_oldest)
        copy.extra = 0; /* it has been applied, and redating may move versions below it */
    if (self->redates_until_ms)
        redate(self, &copy);
    /* A sequence only places an entry among its row's deletes, and all those to come are later. */
    if (self->takes_oldest && self->row.count == 0)
        copy.sequence = 0;
    return rc < 0 ? rc : file_writer_add(&self->writer, &copy);
}

static int emit_row_delete(struct file_rewriter *self, struct row_delete delete)
{
    struct entry entry = {
        .key = buf_slice(&self->scratch),
        .sequence = delete.sequence,
        .version = is_misdated(self, delete.time_ms) ? self->now_ms : delete.time_ms,
        .kind = ENTRY_DELETE,
    };

    return file_writer_add(&self->writer, &entry);
}

static int rewrite_row_deletes(struct file_rewriter *self)
{
    struct iterator *source = &self->sources.iterator;
    struct buf *key = &self->scratch;
    int rc = buf_set(key, source->entry.key);

    if (rc == 0 && self->recent.sources)
        rc = recent_copy_row_deletes(&self->recent);
    if (rc == 0)
        rc = row_deletes_gather(&self->row, &self->rule, source, buf_slice(key));
    for (size_t i = 0; i < self->row.count && rc == 0; i++)
        rc = emit_row_delete(self, self->row.seen_past[i]);
    if (rc == 0 && self->row.final.sequence && !self->takes_oldest)
        rc = emit_row_delete(self, self->row.final);
    if (rc == 0)
        rc = key_from_stem(key, buf_slice(&self->stem), KEY_COLUMN, SLICE(""));
    return rc < 0 ? rc : iterator_skip_to(source, buf_slice(key));
}

/* Older files may hold the expired version, or lower ones, as they were before the deadline. */
static int delete_from_expired(struct file_rewriter *self)
{
    struct history_walk *history = &self->history;
    struct entry delete = {
        .version = history->expired,
        .sequence = history->expired_sequence,
        .has_extra = true,
        .kind = ENTRY_DELETE_VERSION,
    };

    history->floor = MAX(history->floor, history->expired + 1);
    return version_set_add(&history->deleted, &delete, buf_slice(&history->key));
}

/* They go after the generation's versions, so that they apply only to older files. */
static int emit_version_deletes(struct file_rewriter *self)
{
    const struct version_set *deleted = &self->history.deleted;
    int rc = self->history.expired >= 0 ? delete_from_expired(self) : 0;

    for (size_t i = 0; i < version_set_count(deleted) && rc == 0; i++) {
        struct entry entry = *version_set_at(deleted, i);

        entry.extra = self->history.floor;
        rc = emit(self, &entry);
        if (entry.version < entry.extra)
            break; /* the floor covers the rest */
    }
    return rc;
}

/* Redating changes the versions that markers name, so it carries out what they erase. */
static bool applies_markers(const struct file_rewriter *self)
{
    return self->redates_until_ms && self->takes_oldest;
}

/* As in HBase, markers last until a major compaction, and beyond it while deletes are kept. */
static int emit_markers(struct file_rewriter *self, enum boundary boundary)
{
    bool may_erase = boundary != BOUNDARY_END && self->rule.sees_past_from != FOREVER;
    bool keeps_all = !self->takes_oldest || self->is_flush || may_erase;
    int rc = 0;

    for (size_t i = 0; i < self->markers.count && rc == 0 && !applies_markers(self); i++) {
        const struct entry *marker = &self->markers.entries[i];

        if (keeps_all || marker->version >= self->rule.sees_past_from)
            rc = emit(self, marker);
    }
    return rc;
}

/* Returns the boundary that ended it. */
static int rewrite_generation(struct file_rewriter *self)
{
    const struct entry *entry;
    int rc;

    self->ceiling = VERSION_MAX;
    self->last_deadline_ms = NO_DEADLINE;
    self->markers.count = 0;
    while ((rc = history_next(&self->history, &entry)) > 0) {
        if (applies_markers(self) && history_is_erased(&self->history, entry->version))
            continue;
        rc = emit(self, entry);
        if (rc < 0)
            break;
    }

    int boundary = rc < 0 ? rc : history_finish_generation(&self->history);
    if (boundary < 0 || (rc = emit_markers(self, (enum boundary)boundary)) < 0)
        return boundary < 0 ? boundary : rc;

    entry = &self->sources.iterator.entry;
    if (boundary == BOUNDARY_END && !self->takes_oldest)
        rc = emit_version_deletes(self);
    else if (boundary == BOUNDARY_COLUMN_DELETE &&
             (!self->takes_oldest || entry->version >= self->rule.sees_past_from))
        rc = emit(self, entry);
    return rc < 0 ? rc : boundary;
}

static int rewrite_column(struct file_rewriter *self)
{
    const struct row_delete *row_delete = self->row.count ? self->row.seen_past : &self->row.final;
    int rc = self->recent.sources ? recent_copy_column(&self->recent, row_delete->sequence) : 1;

    if (rc <= 0)
        return rc;
    rc = history_walk_start(&self->history);
    if (rc < 0)
        return rc;
    do
        rc = rewrite_generation(self);
    while (rc >= 0 && history_cross(&self->history, (enum boundary)rc));
    return rc <= BOUNDARY_END ? rc : history_skip_column(&self->history);
}

static int rewrite_key(struct file_rewriter *self)
{
    struct slice key = self->sources.iterator.entry.key;

    if (self->stem.len == 0 || !key_has_stem(key, buf_slice(&self->stem))) {
        row_deletes_clear(&self->row);
        recent_begin_row(&self->recent);
        if (buf_set(&self->stem, key_stem(key)) < 0)
            return -ENOMEM;
        if (self->stem.len == 0)
            return fail(EIO, "a store file has a malformed key; run rowfs check");
    }
    return key_is_row(key, buf_slice(&self->stem)) ? rewrite_row_deletes(self)
                                                   : rewrite_column(self);
}

static bool is_flush(const struct rewrite *rewrite)
{
    return rewrite->first < rewrite->place.family_store->memstore_count;
}

static bool is_pointless(struct local *local, const struct rewrite *rewrite)
{
    struct family_place current;

    if ((!is_flush(rewrite) && local->scheduler.is_stopping) ||
        !local_find_place(local, &rewrite->place, &current))
        return true;
    table_unref(current.table);
    return false;
}

static int rewrite_keys(struct local *local, struct rewrite *rewrite, struct file_rewriter *self)
{
    const struct iterator *source = &self->sources.iterator;
    struct slice stop = rewrite->place.region->runtime->keys.stop;
    uint64_t checked_bytes = 0;
    int rc = 0;

    for (uint64_t keys = 1; rc == 0 && source->valid; keys++) {
        if (stop.len && slice_compare(source->entry.key, stop) >= 0)
            break;
        rc = rewrite_key(self);
        if (rc == 0 && (keys % KEYS_PER_CHECK == 0 ||
                        self->writer.written - checked_bytes >= BYTES_PER_CHECK)) {
            checked_bytes = self->writer.written;
            rewrite->was_abandoned = local && is_pointless(local, rewrite);
            if (rewrite->was_abandoned)
                return 0;
            rc = task_check();
        }
    }
    return rc < 0 ? rc : file_writer_finish(&self->writer, &rewrite->output);
}

static int rewrite_sources(struct local *local, struct file_pool *pool, struct rewrite *rewrite)
{
    const struct family_place *place = &rewrite->place;
    struct source_options options = {.sequence = UINT64_MAX, .policy = CACHE_BYPASS};
    const struct history_window *window = &place->table->schema->history;
    int64_t clock_ms = table_clock(place->table, rewrite->rule.now_ms);
    int64_t horizon_ms = history_horizon(window, clock_ms);
    int64_t now_ms = MIN(clock_ms, horizon_ms);
    struct file_rewriter self = {
        .rule = read_rule_of(&place->family->retention, now_ms, 0),
        .history = {&self.sources.iterator, &self.rule, &self.row, .markers = &self.markers},
        .is_flush = is_flush(rewrite),
        .takes_oldest = rewrite->first + rewrite->count == place->family_store->count,
        .now_ms = rewrite->rule.now_ms,
        .redates_until_ms = rewrite->rule.redates_until_ms,
    };

    if (self.rule.retention.min_versions &&
        (rewrite->rule.has_newer_deletes ||
         family_store_may_delete_versions(place->family_store, rewrite->first)))
        self.rule.retention.min_versions = self.rule.retention.versions;
    if (rewrite->rule.deletes_age_at_ms)
        self.rule.sees_past_from =
            read_rule_of(&place->family->retention, rewrite->rule.deletes_age_at_ms, 0)
                .sees_past_from;
    file_writer_init(&self.writer, pool, place->family, now_ms);
    self.writer.summary.created_ms = clock_ms;
    int rc = merge_open(&self.sources, place->family_store->sources + rewrite->first,
                        rewrite->count, &options, place->region->runtime->keys.start);
    if (window->keep_ms) {
        self.recent = (struct recent_copier){&self.sources, &self.writer, horizon_ms};
        merge_expand_prefixes(&self.sources);
    }
    if (rc == 0)
        rc = rewrite_keys(local, rewrite, &self);
    if (local)
        local_count_file_bytes(local, place->table, is_flush(rewrite), self.writer.written);

    iterator_release(&self.sources.iterator);
    history_walk_end(&self.history);
    recent_release(&self.recent);
    file_writer_release(&self.writer);
    free(self.row.seen_past);
    free(self.markers.entries);
    buf_release(&self.stem);
    buf_release(&self.scratch);
    return rc;
}

int rewrite_run(struct local *local, struct rewrite *rewrite)
{
    if (!rewrite->rule.now_ms)
        rewrite->rule.now_ms = clock_purge_ms(&local->clock);
    table_times_catch_up(local, rewrite->place.table->schema->id);

    int rc = rewrite_sources(local, &local->pool, rewrite);
    if (rc == 0 && rewrite->output && rewrite->place.family->in_memory)
        rc = store_file_set_resident(rewrite->output, true);
    return rc;
}

int rewrite_offline(struct file_pool *pool, struct rewrite *rewrite)
{
    return rewrite_sources(NULL, pool, rewrite);
}

struct rewrite_list {
    struct rewrite *items;
    size_t count;
};

/* What was dropped under one rule may be visible under the next. */
static bool rule_has_changed(const struct catalog *draft, const struct family_place *place)
{
    const struct table *table = catalog_find_id(draft, place->table->schema->id);
    int family_at = table ? table_family_index(table, place->family->id) : -1;

    return family_at >= 0 &&
           (table->schema->history.keep_ms != place->table->schema->history.keep_ms ||
            memcmp(&table->schema->families[family_at].retention, &place->family->retention,
                   sizeof(struct retention)) != 0);
}

static int replace_runs(struct catalog *draft, void *arg)
{
    const struct rewrite_list *list = arg;
    bool changed = false;

    for (size_t i = 0; i < list->count; i++) {
        struct rewrite *rewrite = &list->items[i];
        struct family_store *family_store = NULL;
        bool is_stale = rewrite->was_abandoned || rule_has_changed(draft, &rewrite->place);
        int rc = is_stale ? 0 : catalog_edit_family_store(draft, &rewrite->place, &family_store);

        if (rc < 0)
            return rc;
        rewrite->was_abandoned =
            !family_store ||
            !family_store_replace(family_store,
                                  rewrite->place.family_store->sources + rewrite->first,
                                  rewrite->count, rewrite->output);
        changed |= !rewrite->was_abandoned;
    }
    return changed ? 0 : 1;
}

static void count_rewrite(const struct rewrite *rewrite)
{
    struct counters *counters = &rewrite->place.table->runtime->counters;

    tally(is_flush(rewrite) ? &counters->flushes : &counters->compactions, 1);
    if (!is_flush(rewrite) &&
        rewrite->count == family_store_file_count(rewrite->place.family_store))
        tally(&counters->major_compactions, 1);
}

int rewrite_commit(struct local *local, struct rewrite *rewrites, size_t count)
{
    int rc = disk_sync_directory(&local->disk, SYNC_STORE_FILE_NAME);

    if (rc == 0)
        rc = local_commit(local, replace_runs, &(struct rewrite_list){rewrites, count});
    for (size_t i = 0; i < count && rc == 0; i++) {
        if (!rewrites[i].was_abandoned)
            count_rewrite(&rewrites[i]);
    }
    return rc;
}

void rewrite_release(struct rewrite *rewrite)
{
    store_file_unref(rewrite->output);
    rewrite->output = NULL;
}
