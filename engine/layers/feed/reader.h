/* A reader of the feed and its backlog, as the layer sees them. */
#pragma once

#include <pthread.h>

#include "engine/base/list.h"
#include "engine/layers/feed/parcel.h"

struct feed_reader {
    struct feed_request request;

    /* The layer's, under its locks. */
    struct feed *feed;
    struct list link;
    bool is_attached; /* it has its starting point, and gets every change from there on */
    struct list staged;

    pthread_mutex_t lock; /* over the next five; taken after the layer's */
    struct list backlog;
    size_t backlog_weight;
    bool is_waiting;
    bool has_ended;
    struct error failure;

    /* The reading thread's. */
    struct parcel *current;
    size_t position;
};

struct feed_reader *reader_new(const struct feed_request *request);
void reader_free(struct feed_reader *reader);

/*
 * Stages a parcel, taking over the caller's reference, until it is known whether the change that
 * it describes was made. Then reader_settle() adds what is staged to the backlog, or drops it.
 */
int reader_stage(struct feed_reader *reader, struct parcel *parcel);
void reader_settle(struct feed_reader *reader, bool happened);

/* Ends the feed after its backlog: with 0 as a file ends, else with this thread's latest error. */
void reader_end(struct feed_reader *reader, int rc);
