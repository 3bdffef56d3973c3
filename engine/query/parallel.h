/* Runs a query a region at a time on several threads, all at one moment. */
#pragma once

#include "engine/query/query.h"

enum {
    PARALLEL_WORKERS_MAX = 8
};

/* How many regions are worth reading at once. */
size_t parallel_width(const struct store *store);

/*
 * Takes the cursor of one part, which the runner closes. Calls with the same `worker`, a number
 * below PARALLEL_WORKERS_MAX, never overlap.
 */
typedef int parallel_work(void *arg, size_t worker, struct cursor *cursor);

/*
 * Every row of the result is in exactly one part, and parts come in no order. A query that has an
 * order, a skip or a limit, or that scans no range, is a single part, which worker 0 takes on the
 * caller's thread. A failure or an interrupt stops all the workers, and is the result.
 */
int parallel_run(struct store *store, const struct query *query, parallel_work *work, void *arg);
