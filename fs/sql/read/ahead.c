/*
 * Reads regions at once, and yet hands over their rows in key order, so that no answer depends on
 * the number of processors or on where the table has split.
 *
 * Worker w reads parts w, w + n, w + 2n and so on, into a queue of its own. The consumer goes round
 * the queues, and moves on at the mark that ends each part. A worker whose queue is full waits.
 * One lock guards all the queues; rows cross it a chunk at a time.
 */
#include <unistd.h>

#include "engine/base/task.h"
#include "engine/query/parallel.h"
#include "engine/query/plan.h"
#include "fs/sql/read/rows.h"

enum {
    CHUNK_BYTES = 64 * KIB,
    QUEUED_BYTES_MAX = 16 * MIB, /* for all the workers; each one's consumer holds as much again */
};

struct worker {
    struct ahead *ahead;
    size_t first_part;
    pthread_t thread;

    struct buf queue; /* rows as strings; an empty one ends a part */
    struct error error;

    struct buf taken; /* this and the next are the consumer's */
    struct decoder unread;
};

struct ahead {
    struct row_stream stream;
    struct reading reading;
    struct region_list regions; /* those that the scan touches, in its order */
    size_t part;                /* that the consumer is in */
    struct task task;           /* of the workers */

    pthread_mutex_t lock;
    pthread_cond_t changed;
    struct worker workers[PARALLEL_WORKERS_MAX];
    size_t worker_count;
    size_t started;
};

static int hand_over(struct worker *worker, struct buf *chunk)
{
    struct ahead *ahead = worker->ahead;
    int rc = buf_status(chunk);

    pthread_mutex_lock(&ahead->lock);
    while (rc == 0 && (rc = task_check()) == 0 &&
           worker->queue.len >= QUEUED_BYTES_MAX / ahead->worker_count)
        pthread_cond_wait(&ahead->changed, &ahead->lock);
    if (rc == 0) {
        buf_add_slice(&worker->queue, buf_slice(chunk));
        rc = buf_status(&worker->queue);
    }
    pthread_cond_broadcast(&ahead->changed);
    pthread_mutex_unlock(&ahead->lock);
    buf_clear(chunk);
    return rc;
}

static int read_part(struct worker *worker, size_t part, struct buf *chunk)
{
    struct reading reading = worker->ahead->reading;
    struct row_stream *rows = NULL;
    struct slice row;

    reading.query.region = worker->ahead->regions.items[part].rows;

    int rc = merger_open(&reading, &rows);
    while (rc == 0 && (rc = row_stream_next(rows, &row)) > 0) {
        buf_add_string(chunk, row);
        rc = chunk->len >= CHUNK_BYTES ? hand_over(worker, chunk) : buf_status(chunk);
    }
    row_stream_close(rows);
    buf_add_string(chunk, SLICE(""));
    return rc < 0 ? rc : hand_over(worker, chunk);
}

static void *run_worker(void *arg)
{
    struct worker *worker = arg;
    struct ahead *ahead = worker->ahead;
    struct buf chunk = {0};
    int rc = 0;

    task_enter(&ahead->task);
    for (size_t part = worker->first_part; part < ahead->regions.count && rc == 0;
         part += ahead->worker_count)
        rc = read_part(worker, part, &chunk);
    buf_release(&chunk);

    pthread_mutex_lock(&ahead->lock);
    if (rc < 0)
        error_save(&worker->error, rc);
    pthread_cond_broadcast(&ahead->changed);
    pthread_mutex_unlock(&ahead->lock);
    return NULL;
}

static int take_queue(struct ahead *ahead, struct worker *worker)
{
    int rc = 0;

    pthread_mutex_lock(&ahead->lock);
    while (rc == 0 && worker->queue.len == 0 && !worker->error.code)
        rc = task_wait(&ahead->changed, &ahead->lock);
    if (rc == 0 && worker->error.code)
        rc = error_raise(&worker->error);
    if (rc == 0 && (rc = buf_status(&worker->queue)) == 0) {
        struct buf spent = worker->taken;

        worker->taken = worker->queue;
        worker->unread.rest = buf_slice(&worker->taken);
        worker->queue = spent;
        buf_clear(&worker->queue);
        pthread_cond_broadcast(&ahead->changed);
    }
    pthread_mutex_unlock(&ahead->lock);
    return rc;
}

static int ahead_next(struct row_stream *stream, struct slice *row)
{
    struct ahead *ahead = container_of(stream, struct ahead, stream);

    for (; ahead->part < ahead->regions.count; ahead->part++) {
        struct worker *worker = &ahead->workers[ahead->part % ahead->worker_count];
        int rc = worker->unread.rest.len ? 0 : take_queue(ahead, worker);

        if (rc < 0)
            return rc;
        *row = decode_string(&worker->unread);
        if (row->len)
            return 1;
    }
    return 0;
}

static void ahead_close(struct row_stream *stream)
{
    struct ahead *ahead = container_of(stream, struct ahead, stream);

    pthread_mutex_lock(&ahead->lock);
    atomic_store(&ahead->task.interrupted, true);
    pthread_cond_broadcast(&ahead->changed);
    pthread_mutex_unlock(&ahead->lock);
    for (size_t i = 0; i < ahead->started; i++) {
        pthread_join(ahead->workers[i].thread, NULL);
        buf_release(&ahead->workers[i].queue);
        buf_release(&ahead->workers[i].taken);
    }
    region_list_release(&ahead->regions);
    pthread_cond_destroy(&ahead->changed);
    pthread_mutex_destroy(&ahead->lock);
    free(ahead);
}

static void keep_touched(struct region_list *regions, const struct plan *plan)
{
    size_t kept = 0;

    for (size_t i = 0; i < regions->count; i++) {
        if (plan_touches(plan, &regions->items[i]))
            regions->items[kept++] = regions->items[i];
    }
    regions->count = kept;
    for (size_t i = 0; plan->query->reverse && i < kept / 2; i++) {
        struct region_info first = regions->items[i];

        regions->items[i] = regions->items[kept - 1 - i];
        regions->items[kept - 1 - i] = first;
    }
}

/* Leaves fewer than two if it cannot be divided. A salted table's regions are not in key order. */
static int find_parts(const struct reading *reading, struct region_list *regions)
{
    struct query query = reading_cells(reading);
    struct plan plan;
    int rc = plan_make(&plan, reading->store, &query);

    if (rc == 0 && (plan.access == ACCESS_RANGE || plan.access == ACCESS_FULL) &&
        !plan.schema->salt && (rc = store_regions(reading->store, query.table, regions)) == 0)
        keep_touched(regions, &plan);
    plan_release(&plan);
    return rc;
}

static int start_workers(struct ahead *ahead)
{
    const struct task *caller = task_current();
    int rc = 0;

    ahead->task.uid = caller ? caller->uid : geteuid();
    ahead->task.gid = caller ? caller->gid : getegid();
    ahead->task.pid = caller ? caller->pid : getpid();
    ahead->worker_count = MIN(ahead->regions.count, parallel_width(ahead->reading.store));
    while (ahead->started < ahead->worker_count && rc == 0) {
        struct worker *worker = &ahead->workers[ahead->started];

        worker->ahead = ahead;
        worker->first_part = ahead->started;
        rc = thread_start(&worker->thread, "rowfs-sql", run_worker, worker);
        ahead->started += rc == 0;
    }
    return rc;
}

int ahead_open(const struct reading *reading, struct row_stream **stream)
{
    struct ahead *ahead = mem_zalloc(sizeof(*ahead));

    if (!ahead)
        return -ENOMEM;
    ahead->stream = (struct row_stream){ahead_next, ahead_close};
    ahead->reading = *reading;
    pthread_mutex_init(&ahead->lock, NULL);
    pthread_cond_init(&ahead->changed, NULL);

    int rc = find_parts(reading, &ahead->regions);
    if (rc == 0 && ahead->regions.count > 1 && (rc = start_workers(ahead)) == 0) {
        *stream = &ahead->stream;
        return 0;
    }
    ahead_close(&ahead->stream);
    return rc < 0 ? rc : merger_open(reading, stream);
}
