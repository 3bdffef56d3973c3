#include "engine/base/task.h"

#include <signal.h>
#include <time.h>
#include <unistd.h>

#include "engine/base/error.h"

enum {
    INTERRUPT_POLL_MS = 50,
    LOCK_SPINS = 100, /* about 10 us in all */
    PAUSES_PER_SPIN = 4,
};

static _Thread_local struct task *current;
static _Thread_local bool holds_interrupts;

struct task *task_enter(struct task *task)
{
    struct task *previous = current;

    current = task;
    return previous;
}

struct task *task_current(void)
{
    return current;
}

void task_init_helper(struct task *helper)
{
    *helper = current ? (struct task){current->uid, current->gid, current->pid}
                      : (struct task){geteuid(), getegid(), getpid()};
}

void task_will_block(void)
{
    if (!current || !current->on_block)
        return;

    void (*on_block)(struct task *) = current->on_block;
    current->on_block = NULL;
    on_block(current);
}

int task_check(void)
{
    if (current && !holds_interrupts &&
        atomic_load_explicit(&current->interrupted, memory_order_relaxed))
        return fail(EINTR, "interrupted");
    return 0;
}

bool task_hold_interrupts(bool hold)
{
    bool previous = holds_interrupts;

    holds_interrupts = hold;
    return previous;
}

/* Leaves the lock's cache line alone for a moment, since its holder needs it to let go. */
static void back_off(void)
{
    for (int i = 0; i < PAUSES_PER_SPIN; i++) {
#if defined(__x86_64__) || defined(__i386__)
        __builtin_ia32_pause();
#elif defined(__aarch64__)
        __asm__ volatile("isb");
#endif
    }
}

void lock_for_reading(pthread_rwlock_t *lock)
{
    for (int spin = 0; spin < LOCK_SPINS; spin++, back_off()) {
        if (pthread_rwlock_tryrdlock(lock) == 0)
            return;
    }
    pthread_rwlock_rdlock(lock);
}

void lock_for_writing(pthread_rwlock_t *lock)
{
    for (int spin = 0; spin < LOCK_SPINS; spin++, back_off()) {
        if (pthread_rwlock_trywrlock(lock) == 0)
            return;
    }
    pthread_rwlock_wrlock(lock);
}

void task_lock(pthread_mutex_t *mutex)
{
    for (int spin = 0; spin < LOCK_SPINS; spin++, back_off()) {
        if (pthread_mutex_trylock(mutex) == 0)
            return;
    }
    task_will_block();
    pthread_mutex_lock(mutex);
}

int task_wait(pthread_cond_t *cond, pthread_mutex_t *mutex)
{
    task_will_block();
    cond_wait_ms(cond, mutex, INTERRUPT_POLL_MS);
    return task_check();
}

void cond_wait_ms(pthread_cond_t *cond, pthread_mutex_t *mutex, int64_t ms)
{
    int64_t until_us = steady_now_us() + ms * 1000;
    struct timespec until = {until_us / 1000000, until_us % 1000000 * 1000};

    pthread_cond_clockwait(cond, mutex, CLOCK_MONOTONIC, &until);
}

int thread_start(pthread_t *thread, const char *name, void *(*run)(void *), void *arg)
{
    sigset_t all;
    sigset_t before;

    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int code = pthread_create(thread, NULL, run, arg);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (code) {
        errno = code;
        return fail_errno("cannot start the thread %s", name);
    }
    pthread_setname_np(*thread, name);
    return 0;
}

int64_t steady_now_us(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * 1000000 + now.tv_nsec / 1000;
}
