#include "engine/local/file/pool.h"

#include <sys/resource.h>

enum {
    OPEN_MIN = 8,
    OPEN_MAX = 8192,
};

/* Half of the process's allowance; the rest is for logs, new files and those above the engine. */
static size_t descriptor_allowance(void)
{
    struct rlimit limit = {0};

    getrlimit(RLIMIT_NOFILE, &limit);
    return MIN(MAX(limit.rlim_cur / 2, OPEN_MIN), OPEN_MAX);
}

void file_pool_init(struct file_pool *pool, struct disk *disk)
{
    *pool = (struct file_pool){
        .disk = disk,
        .keeps_files = true,
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .open_max = descriptor_allowance(),
    };
    cache_init(&pool->cache);
    list_init(&pool->idle);
}

void pooled_file_init(struct pooled_file *pooled, uint64_t number)
{
    *pooled = (struct pooled_file){.number = number};
    list_init(&pooled->link);
}

static void close_locked(struct file_pool *pool, struct pooled_file *pooled)
{
    if (!pooled->file.disk)
        return;
    list_remove(&pooled->link);
    disk_close(&pooled->file);
    pool->open_count--;
}

static int open_locked(struct file_pool *pool, struct pooled_file *pooled)
{
    while (pool->open_count >= pool->open_max && !list_is_empty(&pool->idle))
        close_locked(pool, container_of(pool->idle.next, struct pooled_file, link));

    int rc =
        disk_open(pool->disk, file_name_of(FILE_STORE, pooled->number), OPEN_READ, &pooled->file);
    if (rc == 0)
        pool->open_count++;
    return rc;
}

int pooled_file_read(struct file_pool *pool, struct pooled_file *pooled, void *data, size_t len,
                     uint64_t offset)
{
    pthread_mutex_lock(&pool->lock);
    int rc = pooled->file.disk ? 0 : open_locked(pool, pooled);
    if (rc == 0) {
        pooled->readers++;
        list_remove(&pooled->link);
    }
    pthread_mutex_unlock(&pool->lock);
    if (rc < 0)
        return rc;

    rc = disk_read(&pooled->file, data, len, offset);

    pthread_mutex_lock(&pool->lock);
    if (--pooled->readers == 0)
        list_append(&pool->idle, &pooled->link);
    pthread_mutex_unlock(&pool->lock);
    return rc;
}

void pooled_file_close(struct file_pool *pool, struct pooled_file *pooled)
{
    pthread_mutex_lock(&pool->lock);
    close_locked(pool, pooled);
    pthread_mutex_unlock(&pool->lock);
}
