#include "mount/fuse/helper.h"

#include "engine/base/task.h"

void helper_init(struct helper *helper)
{
    pthread_mutex_init(&helper->lock, NULL);
    pthread_cond_init(&helper->roused, NULL);
}

int helper_start(struct helper *helper, const char *name, void *(*run)(void *), void *arg)
{
    int rc = thread_start(&helper->thread, name, run, arg);

    helper->is_started = rc == 0;
    return rc;
}

void helper_rouse(struct helper *helper)
{
    pthread_mutex_lock(&helper->lock);
    helper->has_work = true;
    pthread_cond_signal(&helper->roused);
    pthread_mutex_unlock(&helper->lock);
}

bool helper_wait(struct helper *helper, int64_t ms)
{
    pthread_mutex_lock(&helper->lock);
    if (!helper->has_work && !helper->must_stop)
        cond_wait_ms(&helper->roused, &helper->lock, ms);
    helper->has_work = false;

    bool goes_on = !helper->must_stop;
    pthread_mutex_unlock(&helper->lock);
    return goes_on;
}

void helper_stop(struct helper *helper)
{
    pthread_mutex_lock(&helper->lock);
    helper->must_stop = true;
    pthread_cond_signal(&helper->roused);
    pthread_mutex_unlock(&helper->lock);
    if (helper->is_started)
        pthread_join(helper->thread, NULL);
    helper->is_started = false;
}

void helper_release(struct helper *helper)
{
    pthread_cond_destroy(&helper->roused);
    pthread_mutex_destroy(&helper->lock);
}
