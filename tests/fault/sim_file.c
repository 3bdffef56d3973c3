#include "tests/fault/sim_file.h"

enum {
    SECTOR = 512
};

/* A write, or with no data, a change of size to `offset`. */
struct change {
    uint64_t offset;
    char *data;
    size_t len;
};

enum fate {
    FATE_KEPT,
    FATE_DROPPED,
    FATE_ZEROED, /* the file grew for it, but the data never came */
    FATE_TORN,
    FATE_GARBLED,
    FATE_COUNT,
};

void *array_extend(void *items, size_t count, size_t size)
{
    items = realloc(items, (count + 1) * size);
    assert_non_null(items);
    return items;
}

void *array_copy(const void *items, size_t count, size_t size)
{
    void *copy = array_extend(NULL, count, size);

    slice_copy(copy, slice_of(items, count * size));
    return copy;
}

/* Returns the bytes from `offset`, of which there are then at least `len`. */
static char *content_reach(struct content *content, uint64_t offset, size_t len)
{
    size_t end = offset + len;

    if (end > content->len) {
        content->data = array_extend(content->data, end, 1);
        memset(content->data + content->len, 0, end - content->len);
        content->len = end;
    }
    content->size = MAX(content->size, end);
    return content->data + offset;
}

static void content_apply(struct content *content, const struct change *change)
{
    if (change->data) {
        memcpy(content_reach(content, change->offset, change->len), change->data, change->len);
    } else {
        content->size = change->offset;
        content->len = MIN(content->len, content->size);
    }
}

static struct content content_copy(struct content content)
{
    content.data = array_copy(content.data, content.len, 1);
    return content;
}

static void add_change(struct sim_file *file, struct change change)
{
    file->changes = array_extend(file->changes, file->change_count, sizeof(change));
    file->changes[file->change_count++] = change;
    content_apply(&file->cached, &change);
}

static void forget_changes(struct sim_file *file)
{
    while (file->change_count > 0)
        free(file->changes[--file->change_count].data);
}

size_t sim_file_read(const struct sim_file *file, void *data, size_t len, uint64_t offset)
{
    const struct content *content = &file->cached;
    struct slice stored = slice_of(content->data, content->len);

    len = MIN(len, content->size - MIN(offset, content->size));
    stored = slice_tail(stored, MIN(offset, stored.len));
    stored.len = MIN(stored.len, len);
    memset(slice_copy(data, stored), 0, len - stored.len);
    return len;
}

void sim_file_write(struct sim_file *file, struct slice data, uint64_t offset)
{
    if (data.len)
        add_change(file, (struct change){offset, array_copy(data.data, data.len, 1), data.len});
}

void sim_file_resize(struct sim_file *file, uint64_t size)
{
    add_change(file, (struct change){size});
}

void sim_file_sync(struct sim_file *file)
{
    for (size_t i = 0; i < file->change_count; i++)
        content_apply(&file->durable, &file->changes[i]);
    forget_changes(file);
}

static void land_sector(struct content *content, struct change part, enum fate fate,
                        struct rng *rng)
{
    if (fate == FATE_DROPPED)
        return;

    char *to = content_reach(content, part.offset, part.len);
    if (fate == FATE_KEPT || fate == FATE_TORN)
        memcpy(to, part.data, fate == FATE_TORN ? rng_below(rng, part.len) : part.len);
    for (size_t i = 0; fate == FATE_GARBLED && i < part.len; i++)
        to[i] = (char)rng_next(rng);
}

/* One sector in `odds` comes to harm. */
static void land(struct content *content, const struct change *change, uint64_t odds,
                 struct rng *rng)
{
    if (!change->data && !rng_one_in(rng, odds))
        content_apply(content, change);
    for (size_t at = 0; at < change->len;) {
        size_t len = MIN(change->len - at, SECTOR - (change->offset + at) % SECTOR);
        enum fate fate = rng_one_in(rng, odds) ? 1 + rng_below(rng, FATE_COUNT - 1) : FATE_KEPT;

        land_sector(content, (struct change){change->offset + at, change->data + at, len}, fate,
                    rng);
        at += len;
    }
}

void sim_file_lose_changes(struct sim_file *file, struct rng *rng)
{
    /* Fair dice alone would hardly ever lose all of many changes, or just one of them. */
    static const uint64_t odds[] = {2, 8, UINT64_MAX};
    uint64_t chosen = odds[rng_below(rng, ARRAY_SIZE(odds))];
    size_t begun = file->change_count;

    if (begun == 0)
        return;
    if (rng_one_in(rng, 2))
        begun = rng_one_in(rng, 2) ? 0 : rng_below(rng, begun);
    for (size_t i = 0; i < begun; i++)
        land(&file->durable, &file->changes[i], chosen, rng);
    forget_changes(file);
    free(file->cached.data);
    file->cached = content_copy(file->durable);
}

struct sim_file sim_file_copy(const struct sim_file *file)
{
    struct change *changes = array_copy(file->changes, file->change_count, sizeof(*changes));

    for (size_t i = 0; i < file->change_count; i++) {
        if (file->changes[i].data)
            changes[i].data = array_copy(file->changes[i].data, file->changes[i].len, 1);
    }
    return (struct sim_file){content_copy(file->cached), content_copy(file->durable), changes,
                             file->change_count};
}

void sim_file_release(struct sim_file *file)
{
    forget_changes(file);
    free(file->changes);
    free(file->cached.data);
    free(file->durable.data);
    *file = (struct sim_file){0};
}
