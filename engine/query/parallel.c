/*
 * Workers take regions from a shared counter. They run under a task of their own, with the caller's
 * credentials, so that one's failure can interrupt the rest. The caller only waits, and passes on
 * its own interrupt.
 */
#include "engine/query/parallel.h"

#include <sched.h>
#include <unistd.h>

#include "engine/base/task.h"
#include "engine/query/plan.h"

struct job {
    const struct plan *plan;
    struct region_list regions;
    parallel_work *work;
    void *arg;
    atomic_size_t next_region;
    struct task task;

    pthread_mutex_t lock; /* guards what follows */
    pthread_cond_t worker_ended;
    size_t ended_count;
    struct error first_error;
};

struct worker {
    struct job *job;
    size_t index;
    pthread_t thread;
};

static int run_part(const struct job *job, size_t worker, struct key_range region)
{
    struct query part = *job->plan->query;
    struct cursor *cursor;

    part.moment = job->plan->scan.moment;
    part.region = region;

    int rc = query_open(job->plan->store, &part, &cursor);
    if (rc == 0)
        rc = job->work(job->arg, worker, cursor);
    cursor_close(cursor);
    return rc;
}

/* With the lock held. */
static void note_result(struct job *job, int rc)
{
    if (rc < 0 && !job->first_error.code) {
        error_save(&job->first_error, rc);
        atomic_store(&job->task.interrupted, true);
    }
}

static void *run_worker(void *arg)
{
    struct worker *worker = arg;
    struct job *job = worker->job;
    int rc = 0;

    task_enter(&job->task);
    while (rc >= 0 && (rc = task_check()) == 0) {
        size_t i = atomic_fetch_add(&job->next_region, 1);

        if (i >= job->regions.count)
            break;
        if (plan_touches(job->plan, &job->regions.items[i]))
            rc = run_part(job, worker->index, job->regions.items[i].rows);
    }

    pthread_mutex_lock(&job->lock);
    note_result(job, rc);
    job->ended_count++;
    pthread_cond_signal(&job->worker_ended);
    pthread_mutex_unlock(&job->lock);
    return NULL;
}

static int run_workers(struct job *job, size_t wanted)
{
    struct worker workers[PARALLEL_WORKERS_MAX];
    const struct task *caller = task_current();
    size_t started = 0;
    int rc = 0;

    job->task.uid = caller ? caller->uid : geteuid();
    job->task.gid = caller ? caller->gid : getegid();
    job->task.pid = caller ? caller->pid : getpid();
    while (started < wanted && rc == 0) {
        workers[started] = (struct worker){job, started};
        rc = thread_start(&workers[started].thread, "rowfs-scan", run_worker, &workers[started]);
        started += rc == 0;
    }

    pthread_mutex_lock(&job->lock);
    note_result(job, started ? task_check() : rc);
    while (job->ended_count < started)
        note_result(job, task_wait(&job->worker_ended, &job->lock));
    pthread_mutex_unlock(&job->lock);

    for (size_t i = 0; i < started; i++)
        pthread_join(workers[i].thread, NULL);
    return job->first_error.code ? error_raise(&job->first_error) : 0;
}

size_t parallel_width(const struct store *store)
{
    cpu_set_t cpus;

    /* Workers on a cluster mostly wait, so our processors do not limit them. */
    if (store->traits.remote || sched_getaffinity(0, sizeof(cpus), &cpus) != 0)
        return PARALLEL_WORKERS_MAX;
    return MIN(PARALLEL_WORKERS_MAX, (size_t)CPU_COUNT(&cpus));
}

static size_t count_workers(const struct job *job)
{
    size_t parts = 0;

    for (size_t i = 0; i < job->regions.count; i++)
        parts += plan_touches(job->plan, &job->regions.items[i]);
    return MIN(parts, parallel_width(job->plan->store));
}

static bool can_divide(const struct plan *plan)
{
    return (plan->access == ACCESS_RANGE || plan->access == ACCESS_FULL) &&
           !query_is_ordered(plan->query) && !query_is_paged(plan->query);
}

int parallel_run(struct store *store, const struct query *query, parallel_work *work, void *arg)
{
    struct plan plan;
    struct job job = {
        .plan = &plan,
        .work = work,
        .arg = arg,
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .worker_ended = PTHREAD_COND_INITIALIZER,
    };

    task_will_block();

    int rc = plan_make(&plan, store, query);
    if (rc == 0 && can_divide(&plan))
        rc = store_regions(store, query->table, &job.regions);
    if (rc == 0) {
        size_t workers = count_workers(&job);

        rc = workers > 1 ? run_workers(&job, workers) : run_part(&job, 0, query->region);
    }
    region_list_release(&job.regions);
    plan_release(&plan);
    return rc;
}
