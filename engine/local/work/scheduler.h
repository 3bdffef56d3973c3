/*
 * Background work, as steps. A step looks at the catalog, does one piece of what is due, and
 * returns; there is no queue to fall out of date. Each role has threads of its own, so that a long
 * compaction never delays a flush, nor a flush the log's timer. A test runs the steps itself.
 */
#pragma once

#include "engine/local/catalog/region.h"

struct local;

enum role {
    ROLE_LOG,
    ROLE_FLUSH,
    ROLE_COMPACT, /* and splits, and loading in_memory families */
    ROLE_COUNT,
};

enum {
    WORKERS_MAX = 6
};

struct scheduler {
    struct local *local;
    bool is_stepped;
    atomic_bool is_stopping;

    pthread_mutex_t lock; /* guards the roles' failures, and all regions' claims */
    pthread_cond_t claim_released;
    struct role_state {
        atomic_bool is_woken;
        pthread_cond_t wake;
        struct error failure; /* of its latest step */
    } roles[ROLE_COUNT];

    struct worker {
        struct scheduler *scheduler;
        enum role role;
        pthread_t thread;
    } workers[WORKERS_MAX];
    size_t worker_count;
};

void scheduler_init(struct scheduler *scheduler, struct local *local, bool is_stepped);
int scheduler_start(struct scheduler *scheduler);

/* Waits for running steps; a compaction gives up. */
void scheduler_stop(struct scheduler *scheduler);

/* There may be work for the role. Cheap to repeat. */
void scheduler_wake(struct scheduler *scheduler, enum role role);

/* Runs a step on this thread: 1 if it did something, else 0, having lowered `*due_ms` if need be.
 */
int scheduler_step(struct scheduler *scheduler, enum role role, int64_t *due_ms);

/* 0, or the error with which the role's latest step failed. */
int scheduler_failure(struct scheduler *scheduler, enum role role);

/*
 * A claim keeps two threads from flushing, or from compacting, the same region. Whoever needs
 * both kinds takes CLAIM_COMPACT first, and several regions are claimed in key order. Those who
 * wait go before those who only try.
 */
bool claim_try(struct scheduler *scheduler, struct region_life *region, enum claim_kind kind);
int claim_wait(struct scheduler *scheduler, struct region_life *region, enum claim_kind kind);
void claim_release(struct scheduler *scheduler, struct region_life *region, enum claim_kind kind);
