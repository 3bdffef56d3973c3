/*
 * The request loop: a leader and its followers.
 *
 * A round trip through the kernel costs more than most requests do, and waking a second thread
 * would double it. So one thread receives a request and runs it too. If the request turns out to
 * be slow, task_will_block() passes the receiving to a follower, and the first thread becomes one
 * when it is done. Hence:
 *
 * - Requests start in the order the kernel sent them, and one that never blocks ends before the
 *   next starts.
 * - Some thread is always receiving, so an interrupt or a quick request never waits for a slow one.
 */
#include <poll.h>
#include <sched.h>
#include <sys/eventfd.h>

#include "fs/insight/status/history.h"
#include "mount/fuse/session.h"

enum {
    POLL_US = 50,
    POLL_MISSES_MAX = 4, /* in a row; then polling is tried only now and then */
    POLL_RETRY_EVERY = 32,
    WORKERS_MAX = 2048,
    SIGNAL_RECHECK_MS = 50,
};

struct worker {
    struct server *server;
    pthread_t thread;
    struct list link;
    bool is_receiver;
    unsigned poll_misses; /* sleeps since polling last caught a message */

    struct task task;
    fuse_req_t request; /* from request_begin() to request_end() */
    pid_t caller;
    bool hears_interrupts;
    bool is_signalled; /* and that is yet to interrupt the task; needs the loop's lock */
    struct fuse_buf message;
    struct buf reply;
};

static _Thread_local struct worker *self;

static void *work(void *arg);

/* Needs the loop's lock. */
static int add_worker(struct server *server)
{
    struct worker *worker = mem_zalloc(sizeof(*worker));

    if (!worker)
        return -ENOMEM;
    worker->server = server;

    int rc = thread_start(&worker->thread, "handler", work, worker);
    if (rc < 0) {
        free(worker);
        return rc;
    }
    list_append(&server->loop.workers, &worker->link);
    server->loop.count++;
    server->loop.idle++;
    return 0;
}

static void set_signalled(struct worker *worker, bool is_signalled)
{
    pthread_mutex_lock(&worker->server->loop.lock);
    worker->is_signalled = is_signalled;
    pthread_mutex_unlock(&worker->server->loop.lock);
}

static void interrupt(fuse_req_t request, void *arg)
{
    struct worker *worker = arg;

    (void)request;
    set_signalled(worker, true);
    eventfd_write(worker->server->loop.signal_event, 1);
}

/* The kernel tells only of a request's first signal. True if a caller must be watched for more. */
static bool weigh_signals(struct loop *loop)
{
    bool is_watching = false;
    eventfd_t count;

    eventfd_read(loop->signal_event, &count);
    pthread_mutex_lock(&loop->lock);
    list_for_each(link, &loop->workers) {
        struct worker *worker = container_of(link, struct worker, link);

        if (worker->is_signalled && !signals_are_only_news(worker->caller)) {
            worker->is_signalled = false;
            worker->task.interrupted = true;
        }
        is_watching |= worker->is_signalled;
    }
    pthread_mutex_unlock(&loop->lock);
    return is_watching;
}

/* With no thread to be had, this one stays the receiver, and the others wait. */
static void hand_over(struct task *task)
{
    struct worker *worker = container_of(task, struct worker, task);
    struct loop *loop = &worker->server->loop;

    if (worker->request) {
        fuse_req_interrupt_func(worker->request, interrupt, worker);
        worker->hears_interrupts = true;
    }
    pthread_mutex_lock(&loop->lock);
    if (!loop->is_stopping &&
        (loop->idle || (loop->count < WORKERS_MAX && add_worker(worker->server) == 0))) {
        worker->is_receiver = loop->has_receiver = false;
        pthread_cond_signal(&loop->vacant);
    }
    pthread_mutex_unlock(&loop->lock);
}

struct server *request_begin(fuse_req_t request)
{
    const struct fuse_ctx *caller = fuse_req_ctx(request);

    self->request = request;
    self->task.uid = caller->uid;
    self->task.gid = caller->gid;
    self->task.pid = self->caller = caller->pid;
    error_clear();
    return self->server;
}

void request_end(void)
{
    if (self->hears_interrupts) {
        fuse_req_interrupt_func(self->request, NULL, NULL);
        set_signalled(self, false);
    }
    self->hears_interrupts = false;
    self->request = NULL;
}

struct buf *request_buffer(void)
{
    buf_clear(&self->reply);
    return &self->reply;
}

/*
 * A client that has just had its answer usually asks again within microseconds, sooner than a
 * sleeping thread could be woken. On a busy machine it does not, and polling only takes its CPU.
 */
static bool should_poll(const struct worker *worker)
{
    return worker->server->loop.polls &&
           (worker->poll_misses < POLL_MISSES_MAX || worker->poll_misses % POLL_RETRY_EVERY == 0);
}

/* The size of the next message, or 0 if it is time to stop. */
static int receive(struct worker *worker)
{
    struct server *server = worker->server;
    struct pollfd events[] = {{server->device, POLLIN}, {server->loop.end_event, POLLIN}};
    int64_t poll_until_us = should_poll(worker) ? steady_now_us() + POLL_US : 0;
    bool has_polled = false;

    while (!server->loop.is_stopping) {
        int rc = fuse_session_receive_buf(server->session, &worker->message);

        if (rc > 0 && has_polled)
            worker->poll_misses = 0;
        if (rc != -EAGAIN && rc != -EINTR)
            return rc < 0 ? fail(-rc, "cannot read from the kernel: %s", strerror(-rc)) : rc;
        has_polled = steady_now_us() < poll_until_us;
        if (has_polled)
            continue;
        worker->poll_misses++;
        if (poll(events, 2, -1) > 0 && events[1].revents)
            break;
    }
    return 0;
}

/* Waits to become the receiver. False if the loop stops first. */
static bool take_turn(struct worker *worker)
{
    struct loop *loop = &worker->server->loop;

    while (loop->has_receiver && !loop->is_stopping)
        pthread_cond_wait(&loop->vacant, &loop->lock);
    loop->idle--;
    worker->is_receiver = loop->has_receiver = true;
    return !loop->is_stopping;
}

static void *work(void *arg)
{
    struct worker *worker = arg;
    struct server *server = worker->server;
    struct loop *loop = &server->loop;
    int rc = 1;

    self = worker;
    task_enter(&worker->task);
    pthread_mutex_lock(&loop->lock);
    while (rc > 0 && take_turn(worker)) {
        pthread_mutex_unlock(&loop->lock);
        while (worker->is_receiver && (rc = receive(worker)) > 0) {
            worker->task.on_block = hand_over;
            worker->task.interrupted = false;
            if (loop->is_stopping)
                worker->task.interrupted = true;
            if (!statx_refuse(server, &worker->message))
                fuse_session_process_buf(server->session, &worker->message);
            history_touch(fs_history(server->fs));
        }
        pthread_mutex_lock(&loop->lock);
        loop->idle++;
    }
    if (rc < 0)
        error_save(&loop->failure, rc);
    pthread_mutex_unlock(&loop->lock);
    server_stop(server);
    return NULL;
}

int loop_init(struct loop *loop)
{
    cpu_set_t cpus;

    pthread_mutex_init(&loop->lock, NULL);
    pthread_cond_init(&loop->vacant, NULL);
    list_init(&loop->workers);

    /* On one CPU, polling only keeps the client from running. */
    loop->polls = sched_getaffinity(0, sizeof(cpus), &cpus) < 0 || CPU_COUNT(&cpus) > 1;
    loop->end_event = eventfd(0, EFD_CLOEXEC);
    loop->signal_event = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (loop->end_event < 0 || loop->signal_event < 0)
        return fail_errno("cannot make an event descriptor");
    return 0;
}

void loop_release(struct loop *loop)
{
    if (loop->end_event >= 0)
        close(loop->end_event);
    if (loop->signal_event >= 0)
        close(loop->signal_event);
    pthread_cond_destroy(&loop->vacant);
    pthread_mutex_destroy(&loop->lock);
}

static void end_workers(struct loop *loop)
{
    pthread_mutex_lock(&loop->lock);
    loop->is_stopping = true;
    eventfd_write(loop->end_event, 1);
    list_for_each(link, &loop->workers)
        container_of(link, struct worker, link)->task.interrupted = true;
    pthread_cond_broadcast(&loop->vacant);
    pthread_mutex_unlock(&loop->lock);

    for (struct list *link = loop->workers.next; link != &loop->workers;) {
        struct worker *worker = container_of(link, struct worker, link);

        link = link->next;
        pthread_join(worker->thread, NULL);
        free(worker->message.mem);
        buf_release(&worker->reply);
        free(worker);
    }
    list_init(&loop->workers);
}

int loop_run(struct server *server)
{
    struct loop *loop = &server->loop;
    struct pollfd events[] = {{server->stop_event, POLLIN}, {loop->signal_event, POLLIN}};
    bool is_watching = false;

    pthread_mutex_lock(&loop->lock);
    int rc = add_worker(server);
    pthread_mutex_unlock(&loop->lock);
    if (rc < 0)
        return rc;

    while (poll(events, 2, is_watching ? SIGNAL_RECHECK_MS : -1) <= 0 || !events[0].revents)
        is_watching = weigh_signals(loop);

    /* It may be waiting in the kernel for a request that only a running loop will answer. */
    helper_stop(&server->pruner);
    end_workers(loop);
    return loop->failure.code ? error_raise(&loop->failure) : 0;
}
