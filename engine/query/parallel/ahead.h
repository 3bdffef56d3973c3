/*
 * Turns the parts of a query into bytes on several threads, all at one moment, and yet hands those
 * over in the query's order. So no answer depends on the processors, or on where a table has split.
 */
#pragma once

#include "engine/query/query.h"

struct ahead;
struct ahead_queue;

/* Makes the bytes of one part, and gives them to the queue. Several calls run at once. */
typedef int ahead_work(void *arg, const struct query *part, struct ahead_queue *queue);

/* Takes all that is in `chunk`, and empties it. It waits while the reader is far behind. */
int ahead_give(struct ahead_queue *queue, struct buf *chunk);

/*
 * 1 if the work has started, or 0 with NULL if the query is better run whole, by the caller. The
 * query and all that it points to must outlive the work.
 */
int ahead_start(struct store *store, const struct query *query, ahead_work *work, void *arg,
                struct ahead **started);

/* 1 with one or more whole chunks, which last until the next call; 0 at the end. */
int ahead_take(struct ahead *ahead, struct slice *chunks);

/* Interrupts what is still running. NULL is fine. */
void ahead_stop(struct ahead *ahead);
