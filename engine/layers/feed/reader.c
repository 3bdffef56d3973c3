#include "engine/layers/feed/reader.h"

struct delivery {
    struct list link;
    struct parcel *parcel;
};

static struct parcel *take_first(struct list *deliveries)
{
    struct delivery *delivery = container_of(deliveries->next, struct delivery, link);
    struct parcel *parcel = delivery->parcel;

    list_remove(&delivery->link);
    free(delivery);
    return parcel;
}

static void discard(struct list *deliveries)
{
    for (struct list *link = deliveries->next; link != deliveries;) {
        struct delivery *delivery = container_of(link, struct delivery, link);

        link = link->next;
        parcel_unref(delivery->parcel);
        free(delivery);
    }
    list_init(deliveries);
}

struct feed_reader *reader_new(const struct feed_request *request)
{
    struct feed_reader *reader = mem_zalloc(sizeof(*reader));

    if (!reader)
        return NULL;
    reader->request = *request;
    list_init(&reader->link);
    list_init(&reader->staged);
    list_init(&reader->backlog);
    pthread_mutex_init(&reader->lock, NULL);
    return reader;
}

void reader_free(struct feed_reader *reader)
{
    discard(&reader->backlog);
    parcel_unref(reader->current);
    pthread_mutex_destroy(&reader->lock);
    free(reader);
}

int reader_stage(struct feed_reader *reader, struct parcel *parcel)
{
    struct delivery *delivery = mem_alloc(sizeof(*delivery));

    if (!delivery) {
        parcel_unref(parcel);
        return -ENOMEM;
    }
    delivery->parcel = parcel;
    list_append(&reader->staged, &delivery->link);
    return 0;
}

static void end_locked(struct feed_reader *reader, int rc)
{
    if (!reader->has_ended && rc < 0)
        error_save(&reader->failure, rc);
    reader->has_ended = true;
}

static void unlock_and_wake(struct feed_reader *reader)
{
    bool was_waiting = reader->is_waiting;

    reader->is_waiting = false;
    pthread_mutex_unlock(&reader->lock);
    if (was_waiting)
        reader->request.wake(reader->request.arg);
}

void reader_settle(struct feed_reader *reader, bool happened)
{
    if (!happened || list_is_empty(&reader->staged)) {
        discard(&reader->staged);
        return;
    }

    pthread_mutex_lock(&reader->lock);
    /* Judged before adding, so that a reader who keeps up can take a batch of any size. */
    if (reader->backlog_weight > FEED_BACKLOG_MAX) {
        end_locked(reader, fail(EOVERFLOW, "the reader fell more than 64M behind the table's "
                                           "writers; start again from .changes.all"));
        discard(&reader->backlog);
        reader->backlog_weight = 0;
    }
    while (!reader->has_ended && !list_is_empty(&reader->staged)) {
        struct list *link = reader->staged.next;

        list_remove(link);
        list_append(&reader->backlog, link);
        reader->backlog_weight += container_of(link, struct delivery, link)->parcel->weight;
    }
    unlock_and_wake(reader);
    discard(&reader->staged);
}

void reader_end(struct feed_reader *reader, int rc)
{
    pthread_mutex_lock(&reader->lock);
    end_locked(reader, rc);
    unlock_and_wake(reader);
}

/* As feed_next(), with 1 for a new `current`. */
static int take_parcel(struct feed_reader *reader)
{
    int rc = 1;

    pthread_mutex_lock(&reader->lock);
    if (!list_is_empty(&reader->backlog)) {
        reader->current = take_first(&reader->backlog);
        reader->position = 0;
        reader->backlog_weight -= reader->current->weight;
    } else if (reader->has_ended) {
        rc = reader->failure.code ? error_raise(&reader->failure) : 0;
    } else {
        reader->is_waiting = true;
        rc = -EAGAIN;
    }
    pthread_mutex_unlock(&reader->lock);
    return rc;
}

static void abandon(struct feed_reader *reader, int rc)
{
    pthread_mutex_lock(&reader->lock);
    error_save(&reader->failure, rc);
    reader->has_ended = true;
    discard(&reader->backlog);
    reader->backlog_weight = 0;
    pthread_mutex_unlock(&reader->lock);
}

int feed_next(struct feed_reader *reader, struct change *change)
{
    for (;;) {
        int rc = reader->current ? 1 : take_parcel(reader);

        if (rc <= 0)
            return rc;
        rc = parcel_next(reader->current, &reader->position, change);
        if (rc > 0)
            return rc;
        if (rc < 0)
            abandon(reader, rc);
        parcel_unref(reader->current);
        reader->current = NULL;
    }
}
