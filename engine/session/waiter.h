/*
 * Waiting for a table, row or cell to change, to exist or to be absent, with no polling.
 *
 * A waiter is linked in before it first reads the store, so a write is either in what it read or
 * reported to it. A put ends the wait at once. Whatever else may matter (a delete, an expiry, a
 * change to a table) only makes the waiter look again, and compare with what it first saw.
 */
#pragma once

#include "engine/session/session.h"

enum wait_goal {
    WAIT_CHANGE,
    WAIT_EXISTS,
    WAIT_ABSENT,
};

struct wait_request {
    enum wait_goal goal;
    struct slice table; /* its name: it need not exist, and may be replaced by another */
    struct slice row;   /* empty for the whole table */
    bool has_column;
    struct slice family, qualifier;

    /* Asks for another waiter_check(). It runs on any thread, under a lock, and must be quick. */
    void (*wake)(void *arg);
    void *arg;
};

enum {
    WAITER_BUCKETS = 1024
};

/* A front end's waiters. Set it up and release it while no other thread uses the session. */
struct waiter_set {
    struct session *session;
    struct session_listener listener;
    atomic_size_t count; /* of waiters; while it is 0, a write does not take the lock */

    pthread_mutex_t lock; /* guards the rest, and the waiters' own state; taken before a wake's */
    struct list all;
    struct list by_row[WAITER_BUCKETS];

    /* The thread that waits for expiries. It starts when the first is due. */
    pthread_t timer;
    pthread_cond_t timer_changed;
    int64_t next_due_ms;
    bool has_timer, is_stopping;
};

void waiter_set_init(struct waiter_set *set, struct session *session);
void waiter_set_release(struct waiter_set *set); /* once every waiter is closed */

struct waiter;

/* Copies the request. A change counts from this call on. */
int waiter_open(struct waiter_set *set, const struct wait_request *request, struct waiter **opened);

/* 1 once the goal is reached. After 0, `wake` is called when that may have changed. */
int waiter_check(struct waiter *waiter);

void waiter_close(struct waiter *waiter); /* NULL is fine */
