#include "engine/layers/table_lock.h"

#include "engine/base/task.h"

void table_locks_init(struct table_locks *locks)
{
    pthread_mutex_init(&locks->mutex, NULL);
    pthread_cond_init(&locks->released, NULL);
    list_init(&locks->claims);
}

void table_locks_release(struct table_locks *locks)
{
    pthread_mutex_destroy(&locks->mutex);
    pthread_cond_destroy(&locks->released);
}

static bool is_first(struct table_locks *locks, const struct table_claim *claim)
{
    struct list *link = locks->claims.next;

    while (container_of(link, struct table_claim, link)->table != claim->table)
        link = link->next;
    return link == &claim->link;
}

void table_lock(struct table_locks *locks, struct table_claim *claim, uint64_t table)
{
    claim->table = table;
    pthread_mutex_lock(&locks->mutex);
    list_append(&locks->claims, &claim->link);
    while (!is_first(locks, claim)) {
        task_will_block();
        pthread_cond_wait(&locks->released, &locks->mutex);
    }
    pthread_mutex_unlock(&locks->mutex);
}

void table_unlock(struct table_locks *locks, struct table_claim *claim)
{
    pthread_mutex_lock(&locks->mutex);
    list_remove(&claim->link);
    pthread_cond_broadcast(&locks->released);
    pthread_mutex_unlock(&locks->mutex);
}
