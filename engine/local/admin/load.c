/*
 * Bulk loading: sorted cells go straight into store files, a region at a time, bypassing the log
 * and the memstores. Until the commit adds the files to the manifest, recovery would delete them.
 */
#include "engine/local/admin/admin.h"

#include "engine/base/task.h"
#include "engine/local/common/key.h"
#include "engine/local/file/file_writer.h"
#include "engine/model/splits.h"

struct local_loader {
    struct loader loader;
    struct local *local;
    struct schema *schema;
    struct table *table; /* the regions that are finished */
    struct split_keys splits;
    size_t splits_passed;
    uint64_t region_bytes_max;
    int64_t max_value_size;
    int64_t now_ms;

    struct buf region_start;
    struct buf row;
    struct buf key;
    size_t qualifier_at; /* in `key` */
    struct mutation put; /* for mutation_check(); too large to clear for each cell */
    int64_t last_version;
    int64_t last_deadline_ms;     /* which no lower version may outlive */
    struct file_writer writers[]; /* for the current region, by family */
};

static struct local_loader *self_of(struct loader *loader)
{
    return container_of(loader, struct local_loader, loader);
}

static void start_writer(struct local_loader *self, size_t family_at)
{
    file_writer_init(&self->writers[family_at], &self->local->pool,
                     &self->schema->families[family_at], self->now_ms);
    self->writers[family_at].summary.expired_before = 0; /* nothing is dropped here */
}

static void end_writer(struct local_loader *self, size_t family_at)
{
    local_count_file_bytes(self->local, self->table, true, self->writers[family_at].written);
    file_writer_release(&self->writers[family_at]);
}

static int end_region(struct local_loader *self, struct slice stop)
{
    struct table *table = self->table;
    struct region *region = region_new((struct key_range){buf_slice(&self->region_start), stop},
                                       self->schema->family_count);
    int rc = table_insert_region(table, table->region_count, region);

    for (size_t i = 0; i < self->schema->family_count && rc == 0; i++) {
        struct store_file *file;

        rc = file_writer_finish(&self->writers[i], &file);
        if (file)
            rc = family_store_add(&region->family_stores[i],
                                  (struct entry_source){.file = file, .bytes = file->bytes});
        store_file_unref(file);
        end_writer(self, i);
        start_writer(self, i);
    }
    return rc < 0 ? rc : buf_set(&self->region_start, stop);
}

/* Ends the regions that the schema's splits put before `row`, or with no row, all of them. */
static int pass_splits(struct local_loader *self, struct slice row)
{
    int rc = 0;

    while (rc == 0 && self->splits_passed < self->splits.count &&
           (!row.len || slice_compare(self->splits.keys[self->splits_passed], row) <= 0))
        rc = end_region(self, self->splits.keys[self->splits_passed++]);
    return rc;
}

static int start_row(struct local_loader *self, struct slice row)
{
    uint64_t bytes = 0;
    int rc = pass_splits(self, row);

    for (size_t i = 0; i < self->schema->family_count; i++)
        bytes += file_writer_bytes(&self->writers[i]);
    if (rc == 0 && bytes >= self->region_bytes_max)
        rc = end_region(self, row);
    if (rc == 0)
        rc = key_for_row(&self->key, row, KEY_COLUMN);
    self->qualifier_at = self->key.len;
    return rc < 0 ? rc : buf_set(&self->row, row);
}

static int refuse_order(void)
{
    return fail(EINVAL, "cells must be loaded in order, each version once");
}

static int check_cell(struct local_loader *self, const struct cell *cell, int64_t version)
{
    self->put.row = cell->row;
    self->put.qualifier = cell->qualifier;
    self->put.value = cell->value;
    self->put.version = version;
    self->put.deadline_ms = cell->deadline_ms;
    return mutation_check(&self->put, self->max_value_size);
}

static int loader_add(struct loader *loader, const struct cell *cell)
{
    struct local_loader *self = self_of(loader);
    int family_at = schema_family_index(self->schema, cell->family);
    int row_order = slice_compare(cell->row, buf_slice(&self->row));
    int64_t version = cell->version < 0 ? self->now_ms : cell->version;
    int rc = row_order < 0 ? refuse_order() : check_cell(self, cell, version);

    if (rc == 0 && family_at < 0)
        rc = fail(EINVAL, "the table has no family '%.*s'", SLICE_ARG(cell->family));
    if (rc == 0 && row_order > 0)
        rc = start_row(self, cell->row);
    if (rc != 0)
        return rc;
    self->key.len = self->qualifier_at;
    buf_add_slice(&self->key, cell->qualifier);
    if (self->key.failed)
        return buf_status(&self->key);

    struct file_writer *writer = &self->writers[family_at];
    int order = row_order ? 1 : slice_compare(buf_slice(&self->key), buf_slice(&writer->last_key));
    if (order < 0 || (order == 0 && version >= self->last_version))
        return refuse_order();
    self->last_version = version;
    self->last_deadline_ms =
        earlier_deadline(cell->deadline_ms, order ? NO_DEADLINE : self->last_deadline_ms);
    tally_alone(&self->table->runtime->counters.puts, 1);
    tally_alone(&self->table->runtime->counters.user_bytes,
                cell->row.len + cell->family.len + cell->qualifier.len + cell->value.len);

    struct entry entry = {
        .key = buf_slice(&self->key),
        .value = cell->value,
        .version = version,
        .extra = cell->mtime_ns,
        .deadline_ms = self->last_deadline_ms,
        /* An earlier version needs none: no cell counts as older than its table. */
        .written_ms = version > self->now_ms ? self->now_ms : 0,
        .has_extra = cell->has_mtime,
    };
    return file_writer_add(writer, &entry);
}

static void loader_abandon(struct loader *loader)
{
    struct local_loader *self = self_of(loader);

    for (size_t i = 0; self->table && i < self->schema->family_count; i++)
        end_writer(self, i);
    table_unref(self->table);
    schema_unref(self->schema);
    split_keys_release(&self->splits);
    buf_release(&self->region_start);
    buf_release(&self->row);
    buf_release(&self->key);
    free(self);
}

static int put_loaded_table(struct catalog *draft, void *arg)
{
    struct local_loader *self = arg;
    int rc = admit_schema(draft, self->schema);

    self->schema->history =
        history_window_from(self->schema->history.keep_ms, local_clock(self->local));
    return rc < 0 ? rc : catalog_put(draft, table_ref(self->table));
}

static int loader_commit(struct loader *loader, uint64_t *table)
{
    struct local_loader *self = self_of(loader);
    int rc = pass_splits(self, SLICE(""));

    if (rc == 0)
        rc = end_region(self, SLICE(""));
    if (rc == 0)
        rc = disk_sync_directory(&self->local->disk, SYNC_LOADED_NAMES);
    if (rc == 0)
        rc = local_commit(self->local, put_loaded_table, self);
    if (rc == 0 && table)
        *table = self->schema->id;
    loader_abandon(loader);
    return rc;
}

static int prepare(struct local_loader *self)
{
    struct catalog *catalog = local_catalog(self->local);
    const struct schema *schema = self->schema;
    int rc = catalog_find_name(catalog, schema->parent, slice_str(schema->name))
                 ? fail(EEXIST, "the table %s already exists", schema->name)
                 : schema_check(schema);

    /* Half full, as a split would leave them. */
    self->region_bytes_max = (uint64_t)catalog_tuning(catalog, self->table).split_size / 2;
    self->max_value_size = catalog->settings.max_value_size;
    catalog_unref(catalog);
    for (size_t i = 0; i < schema->family_count; i++)
        start_writer(self, i);
    return rc < 0 ? rc : split_keys_for(&self->splits, schema);
}

int local_load(struct store *store, const struct schema *draft, struct loader **loader)
{
    static const struct loader_ops ops = {loader_add, loader_commit, loader_abandon};
    struct local_loader *self =
        mem_zalloc(sizeof(*self) + draft->family_count * sizeof(self->writers[0]));

    if (!self)
        return -ENOMEM;
    task_will_block();
    self->loader.ops = &ops;
    self->local = local_of(store);
    self->now_ms = clock_time_ms(&self->local->clock);
    self->schema = schema_for_new_table(self->local, draft);
    self->table = self->schema ? table_new(self->schema, NULL) : NULL;

    int rc = self->table ? disk_check(&self->local->disk) : -ENOMEM;
    if (rc == 0)
        rc = prepare(self);
    if (rc < 0)
        loader_abandon(&self->loader);
    else
        *loader = &self->loader;
    return rc;
}
