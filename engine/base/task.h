/*
 * The request that a thread is working for.
 *
 * Code at any depth can learn who asked, notice that they gave up, and warn that it is about to
 * take long. The warning is what lets one thread answer quick requests itself, with no hand-over:
 * on hearing it, the request loop has another thread take over receiving.
 *
 * A thread with no task (a test, the compactor) is never interrupted and acts as the process.
 */
#pragma once

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct task {
    uid_t uid;
    gid_t gid;
    pid_t pid;
    atomic_bool interrupted;

    /* Called at most once, on the task's own thread, maybe with locks held: it must not wait. */
    void (*on_block)(struct task *task);
};

/* Binds `task` (or NULL) to this thread, and returns the one it replaces. */
struct task *task_enter(struct task *task);
struct task *task_current(void);

/* Makes a task for other threads to help this one under: the same caller, its own interrupt. */
void task_init_helper(struct task *helper);

/* Call before a disk or network wait, or any work that grows with the data. Cheap to repeat. */
void task_will_block(void);

/* 0, or -EINTR once the caller has given up. Long loops poll it. */
int task_check(void);

/*
 * While they are held, task_check() on this thread hears of no interrupts. For short work that
 * cannot be run again, as the caller would on EINTR. Returns the previous setting.
 */
bool task_hold_interrupts(bool hold);

/* Takes a mutex whose holder may be slow, warning first if it is not free soon. */
void task_lock(pthread_mutex_t *mutex);

/* For locks that are held for less time than it takes to sleep and be woken. */
void lock_for_reading(pthread_rwlock_t *lock);
void lock_for_writing(pthread_rwlock_t *lock);

/*
 * One round of waiting for a condition: returns when `cond` is signalled, or after a moment so
 * that an interrupt is noticed. Returns what task_check() does.
 */
int task_wait(pthread_cond_t *cond, pthread_mutex_t *mutex);

/* Waits at most `ms`, by the steady clock. */
void cond_wait_ms(pthread_cond_t *cond, pthread_mutex_t *mutex, int64_t ms);

/* Starts a named thread with every signal blocked, so that signals reach the main thread. */
int thread_start(pthread_t *thread, const char *name, void *(*run)(void *), void *arg);

/* For measuring how long something takes; dates come from store_now_ms(). */
int64_t steady_now_us(void);
