#include "engine/local/write/mutate.h"

#include "engine/local/log/record.h"

static void note_change(const struct family_write *change, const struct entry *entry)
{
    struct change_time *time = &change->place.table->runtime->change_time;
    int64_t due_ms = entry_expiry_bound(&change->place.family->retention, entry);

    if (time->is_in_batch) {
        time->batch_due_ms = MIN(time->batch_due_ms, due_ms);
        return;
    }
    time->is_in_batch = true;
    time->batch_due_ms = due_ms;
    time->next_in_batch = change->writer->changed_tables;
    change->writer->changed_tables = time;
}

static int add_entry(struct family_write *change, struct entry *entry,
                     const struct application *application)
{
    struct batch_writer *writer = change->writer;
    const struct family_place *place = &change->place;
    struct memstore *memstore = family_store_active(place->family_store);
    uint64_t memory_before = memstore->bytes;
    size_t record_before = writer->record.len;

    if (array_reserve(writer->items, writer->item_capacity, writer->item_count + 1) < 0)
        return -ENOMEM;
    if (memory_before == 0)
        memstore->first_write_ms = writer->reads.read_view.now_ms;

    entry->sequence = writer->reads.read_view.sequence + 1;
    entry->history_ms = place->table->schema->history.keep_ms ? writer->reads.read_view.now_ms : 0;
    int rc = memstore_add(memstore, entry, &writer->items[writer->item_count]);
    if (memstore->bytes != memory_before) {
        writer->memory_added += memstore->bytes - memory_before;
        writer->wants_flush |=
            memory_before == 0 ||
            family_store_memory(place->family_store) >=
                (uint64_t)catalog_tuning(application->catalog, place->table).flush_size;
    }
    if (rc < 0)
        return rc;
    writer->item_count++;
    writer->reads.read_view.sequence++;
    note_change(change, entry);

    record_add(&writer->record, family_key_of(place), entry);
    if (application->is_counting)
        tally_alone(&place->table->runtime->counters.log_bytes, writer->record.len - record_before);
    return buf_status(&writer->record);
}

static int add_entries(struct family_write *change, const struct application *application)
{
    for (struct prior_entry *prior = change->result.prior; prior; prior = prior->next) {
        prior->entry.key = change->result.entry.key;

        int rc = add_entry(change, &prior->entry, application);
        if (rc < 0)
            return rc;
    }
    return add_entry(change, &change->result.entry, application);
}

static void take_resolution(struct family_write *change, const struct resolution *resolved)
{
    struct entry *entry = &change->result.entry;
    struct slice key = entry->key;

    change->result = *resolved;
    entry->key = key;
    if (resolved->base && is_latest_in_memstore(change, resolved->base)) {
        entry->kind = ENTRY_APPEND;
        entry->value = change->mutation->value;
    }
}

static int apply_write(struct family_write *change, void *arg)
{
    struct application *application = arg;
    int rc = 0;

    change->arena = &change->writer->arena;
    if (application->resolved)
        take_resolution(change, application->resolved++);
    else
        rc = resolve_write(change, application->catalog->settings.max_value_size);
    return change->result.is_needed ? add_entries(change, application) : rc;
}

/* Counts whether row keys arrive in order, for .advice. ENOMEM only makes the counts inexact. */
static void note_row(struct table_runtime *runtime, struct slice row)
{
    int order = slice_compare(row, buf_slice(&runtime->last_row));

    if (order == 0)
        return;
    buf_set(&runtime->last_row, row);
    tally_alone(&runtime->counters.rows_written, 1);
    tally_alone(order > 0 ? &runtime->counters.rows_ascending : &runtime->counters.rows_descending,
                1);

    bool is_highest = order > 0 && slice_compare(row, buf_slice(&runtime->highest_row)) > 0;
    bool is_lowest = runtime->lowest_row.len == 0 ||
                     (order < 0 && slice_compare(row, buf_slice(&runtime->lowest_row)) < 0);
    if (is_highest)
        buf_set(&runtime->highest_row, row);
    if (is_lowest)
        buf_set(&runtime->lowest_row, row);
    tally_alone(&runtime->counters.rows_at_edge, is_highest || is_lowest);
}

static void count_mutation(struct table *table, size_t region_at, const struct mutation *mutation)
{
    struct counters *counters = &table->runtime->counters;

    tally_alone(&table->regions[region_at]->runtime->writes, 1);
    tally_alone(mutation_is_delete(mutation) ? &counters->deletes : &counters->puts, 1);
    tally_alone(&counters->user_bytes, mutation->row.len + mutation->family.len +
                                           mutation->qualifier.len + mutation->value.len);
    if (!mutation_is_delete(mutation))
        note_row(table->runtime, mutation->row);
}

int apply_mutations(struct batch_writer *writer, struct application *application,
                    struct batch *batch)
{
    int rc = 0;

    for (size_t i = 0; i < batch->count && rc == 0; i++) {
        struct mutation *mutation = &batch->mutations[i];

        application->is_counting = i == application->counted;
        rc =
            for_each_family_write(writer, application->catalog, mutation, apply_write, application);
        if (rc == 0 && application->is_counting) {
            if (mutation->kind != MUTATION_MARKER)
                count_mutation(writer->table, writer->region_at, mutation);
            application->counted++;
        }
    }
    return rc;
}
