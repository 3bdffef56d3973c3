/*
 * What the parts of the server share.
 *
 *   loop.c      receives requests, and runs each on the thread that received it
 *   requests.c  turns each into a call on the tree
 *   parking.c   keeps reads and locks that must wait, without a thread each
 *   notify.c    tells the kernel what to drop from its caches
 *   signals.c   tells a caller that gave up from one that was only sent news
 *   statx.c     answers the one request that libfuse may drop
 */
#pragma once

#define FUSE_USE_VERSION 35
#include <fuse_lowlevel.h>
#include <sys/file.h>

#include "engine/base/list.h"
#include "engine/base/task.h"
#include "fs/ops.h"
#include "mount/fuse/helper.h"
#include "mount/fuse/server.h"

struct server {
    struct fs *fs;
    struct fs_kernel kernel;
    struct fuse_session *session;
    int device;
    int stop_event; /* readable once the server should stop */
    bool is_mounted;

    struct loop {
        pthread_mutex_t lock;
        pthread_cond_t vacant; /* nobody is receiving */
        bool has_receiver;
        atomic_bool is_stopping;
        int end_event;    /* readable once `is_stopping` */
        int signal_event; /* readable once a worker's caller has had a signal */
        bool polls;
        unsigned idle;
        unsigned count;
        struct list workers;
        struct error failure;
    } loop;

    struct helper retrier; /* its lock guards `parked` */
    struct list parked;
    _Atomic uint64_t wakes;

    struct helper pruner;
};

static inline fuse_ino_t node_id(struct server *server, const struct node *node)
{
    return node == fs_root(server->fs) ? FUSE_ROOT_ID : (uintptr_t)node;
}

extern const struct fuse_lowlevel_ops request_ops;

/* loop.c */

int loop_init(struct loop *loop);
void loop_release(struct loop *loop);
int loop_run(struct server *server);

/* Each request starts with the first, and calls the second just before it replies or parks. */
struct server *request_begin(fuse_req_t request);
void request_end(void);

/* An empty buffer of this thread's own, for the reply. */
struct buf *request_buffer(void);

/* parking.c */

/* A read or a lock, with all that is needed to try it again. */
struct attempt {
    fuse_req_t request;
    struct node *node;
    struct handle *handle;
    bool is_lock;
    bool may_wait;
    struct fs_read read;
    struct fs_lock lock;
};

/* Replies now, or once the wait is over. */
void attempt_run(struct server *server, const struct attempt *attempt);

void parking_wake(struct fs_kernel *kernel);
void *parking_serve(void *arg);

/* notify.c */

bool notify_invalidate(struct fs_kernel *kernel, struct node *node);
void notify_crowded(struct fs_kernel *kernel);
void *notify_serve(void *arg);

/* signals.c */

/* Whether the thread has signals pending, and none is a reason to stop. False if it is unseen. */
bool signals_are_only_news(pid_t thread);

/* statx.c */

/* True if the message, which must be in memory, was a STATX and has been answered. */
bool statx_refuse(struct server *server, const struct fuse_buf *message);
