#include "engine/local/write/write.h"

#include "engine/base/task.h"
#include "engine/local/log/record.h"
#include "engine/local/work/flush.h"
#include "engine/local/work/log_upkeep.h"
#include "engine/local/write/admit.h"
#include "engine/local/write/mutate.h"

enum {
    QUICK_BATCH_MUTATIONS = 256,
    KEPT_BUFFER_BYTES = MIB,
    FLUSH_MARGIN_BYTES = 128 * KIB,
    LOG_WORTH_EMPTYING_BYTES = 32 * KIB,
};

/* The log never takes the room that flushing needs, or it could not be emptied again. */
static uint64_t room_for_flushes(const struct local *local)
{
    return local->memstore_bytes + FLUSH_MARGIN_BYTES;
}

static int log_batch(struct local *local, const struct batch *batch)
{
    struct writer *writer = &local->writer;
    struct log_allowance allowance = {room_for_flushes(local), batch->reserved, true};

    for (size_t i = 0; i < batch->count && allowance.frees_space; i++)
        allowance.frees_space = mutation_is_delete(&batch->mutations[i]);

    int rc = log_append(&local->log, &writer->record, writer->item_count, &allowance,
                        log_rotate_bytes(&local->catalog->settings));
    if (rc > 0)
        scheduler_wake(&local->scheduler, ROLE_LOG);
    if (rc >= 0)
        tally_alone(&local->log_bytes, writer->record.len);
    return MIN(rc, 0);
}

static void begin(struct local *local)
{
    struct writer *writer = &local->writer;

    writer->wall_ms = disk_now_ms(&local->disk);
    writer->moment = (struct moment){local->sequence, local_advance_clock(local, writer->wall_ms)};
    writer->item_count = 0;
    writer->memory_added = 0;
    writer->wants_flush = false;
    record_begin(&writer->record);
}

static void end(struct local *local, bool succeeded)
{
    struct writer *writer = &local->writer;

    if (succeeded) {
        atomic_store_explicit(&local->sequence, writer->moment.sequence, memory_order_release);
    } else {
        for (size_t i = 0; i < writer->item_count; i++)
            memstore_void(writer->items[i]);
    }
    if (writer->wants_flush ||
        (writer->memory_added &&
         local->memstore_bytes >= flush_pressure_bytes(&local->catalog->settings)))
        scheduler_wake(&local->scheduler, ROLE_FLUSH);
    if (writer->record.capacity + writer->value.capacity > KEPT_BUFFER_BYTES)
        writer_release(writer);
}

static int apply_batch(struct local *local, struct batch *batch)
{
    struct writer *writer = &local->writer;

    begin(local);
    int rc = check_conditions(local, batch);
    for (size_t i = 0; i < batch->count && rc == 0; i++)
        rc = apply_mutation(writer, local->catalog, &batch->mutations[i]);
    tally_alone(&local->memstore_bytes, writer->memory_added);
    if (rc == 0 && writer->item_count)
        rc = log_batch(local, batch);
    end(local, rc == 0);
    return rc;
}

static int try_write(struct local *local, struct batch *batch)
{
    task_lock(&local->write_lock);
    int rc = admit_batch(local, batch);
    if (rc == 0)
        rc = apply_batch(local, batch);

    bool must_sync = local->catalog->settings.durability == DURABILITY_SYNC && !batch->defer_sync;
    uint64_t sequence = local->sequence;
    pthread_mutex_unlock(&local->write_lock);
    return rc == 0 && must_sync && batch->count ? log_sync(&local->log, sequence) : rc;
}

/* On a full disk, the log's own room can be won back. Keeps the caller's error if it cannot. */
static bool made_room(struct local *local, int rc)
{
    struct error full;

    if (rc != -ENOSPC || local->disk.is_broken ||
        log_status(&local->log).bytes < LOG_WORTH_EMPTYING_BYTES)
        return false;
    error_save(&full, rc);
    rc = log_empty(local);
    error_raise(&full);
    return rc == 0;
}

int local_write(struct store *store, struct batch *batch)
{
    struct local *local = local_of(store);

    if (batch->count + batch->condition_count > QUICK_BATCH_MUTATIONS)
        task_will_block();

    int rc = try_write(local, batch);
    return made_room(local, rc) ? try_write(local, batch) : rc;
}

int local_reserve(struct store *store, int64_t bytes)
{
    struct local *local = local_of(store);
    int rc = log_reserve(&local->log, bytes, room_for_flushes(local));

    return made_room(local, rc) ? log_reserve(&local->log, bytes, room_for_flushes(local)) : rc;
}

void writer_release(struct writer *writer)
{
    buf_release(&writer->record);
    buf_release(&writer->key);
    buf_release(&writer->value);
    free(writer->items);
    *writer = (struct writer){0};
}
