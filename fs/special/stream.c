/*
 * .stream/NAME: a generated file, read while it is being made.
 *
 * A thread of its own generates it, and hands over one buffer at a time. That thread sleeps while
 * the reader is behind, so nothing is spooled; the price is that the size is not known in advance.
 */
#include "engine/base/task.h"
#include "fs/special.h"

struct stream {
    struct place place; /* of the file that is generated */
    struct output output;
    struct task task;
    pthread_t thread;

    pthread_mutex_t lock; /* guards what follows */
    pthread_cond_t changed;
    struct buf ready;
    size_t taken; /* of `ready` */
    bool is_done;
    struct error error;
};

static const struct special *find_source(const struct place *place)
{
    const struct special *source = special_find(place->arguments[0], place->in);

    return source && source->generate && !source->argument_count && !source->owner_only ? source
                                                                                        : NULL;
}

static int check_source(const struct place *place)
{
    if (find_source(place))
        return 0;
    return fail(ENOENT, "'%.*s' is not a generated file; try .stream/.csv",
                SLICE_ARG(place->arguments[0]));
}

static int hand_over(struct output *output)
{
    struct stream *stream = container_of(output, struct stream, output);
    int rc = buf_status(&output->buf);

    pthread_mutex_lock(&stream->lock);
    while (rc == 0 && (rc = task_check()) == 0 && stream->taken < stream->ready.len)
        pthread_cond_wait(&stream->changed, &stream->lock);
    if (rc == 0) {
        struct buf spent = stream->ready;

        stream->ready = output->buf;
        stream->taken = 0;
        output->buf = spent;
        buf_clear(&output->buf);
        pthread_cond_broadcast(&stream->changed);
    }
    pthread_mutex_unlock(&stream->lock);
    return rc;
}

static void *produce(void *arg)
{
    struct stream *stream = arg;

    task_enter(&stream->task);

    int rc = stream->place.special->generate(&stream->place, &stream->output);
    if (rc >= 0)
        rc = hand_over(&stream->output);

    pthread_mutex_lock(&stream->lock);
    error_save(&stream->error, rc);
    stream->is_done = true;
    pthread_cond_broadcast(&stream->changed);
    pthread_mutex_unlock(&stream->lock);
    return NULL;
}

static void stream_free(struct stream *stream)
{
    buf_release(&stream->output.buf);
    buf_release(&stream->ready);
    pthread_cond_destroy(&stream->changed);
    pthread_mutex_destroy(&stream->lock);
    free(stream);
}

static int stream_open(const struct place *place, int flags, void **state)
{
    struct stream *stream = mem_zalloc(sizeof(*stream));

    (void)flags;
    if (!stream)
        return -ENOMEM;
    stream->place = *place;
    stream->place.special = find_source(place);
    stream->place.arguments[0] = SLICE("");
    stream->output.drain = hand_over;
    task_init_helper(&stream->task);
    pthread_mutex_init(&stream->lock, NULL);
    pthread_cond_init(&stream->changed, NULL);

    int rc = thread_start(&stream->thread, "stream", produce, stream);
    if (rc < 0)
        stream_free(stream);
    else
        *state = stream;
    return rc;
}

static int stream_read(void *state, size_t size, struct buf *out)
{
    struct stream *stream = state;
    int rc = 0;

    pthread_mutex_lock(&stream->lock);
    while (rc == 0 && stream->taken == stream->ready.len && !stream->is_done)
        rc = task_wait(&stream->changed, &stream->lock);

    size_t len = MIN(size, stream->ready.len - stream->taken);
    if (rc == 0 && len) {
        buf_add(out, stream->ready.data + stream->taken, len);
        stream->taken += len;
        if (stream->taken == stream->ready.len)
            pthread_cond_broadcast(&stream->changed);
    } else if (rc == 0 && stream->error.code) {
        rc = error_raise(&stream->error);
    }
    pthread_mutex_unlock(&stream->lock);
    return rc;
}

static int stream_close(void *state)
{
    struct stream *stream = state;

    pthread_mutex_lock(&stream->lock);
    stream->task.interrupted = true;
    pthread_cond_broadcast(&stream->changed);
    pthread_mutex_unlock(&stream->lock);

    task_will_block();
    pthread_join(stream->thread, NULL);
    stream_free(stream);
    return 0;
}

static const struct channel_ops stream_channel = {
    .open = stream_open,
    .read = stream_read,
    .close = stream_close,
};

const struct special stream_special = {
    .name = ".stream",
    .usage = ".stream/FILE",
    .help = "A generated file as a pipe: it starts at once and needs no room on disk, but\n"
            "has no size.\n"
            "  cat .stream/.jsonl | head -3\n",
    .in = IN_TABLE | IN_VIEW,
    .argument_count = 1,
    .quick = true,
    .check = check_source,
    .channel = &stream_channel,
};
