#include "engine/local/file/file_iterator.h"

enum {
    SHORT_SCAN_BLOCKS = 8
};

static struct file_iterator *self_of(struct iterator *iterator)
{
    return container_of(iterator, struct file_iterator, iterator);
}

static const struct file_index *index_of(const struct file_iterator *self)
{
    return self->file->index;
}

/* Turns the result of a block_ function into the iterator's state and return value. */
static int settle(struct file_iterator *self, int rc)
{
    struct entry *entry = &self->iterator.entry;

    self->iterator.valid = rc > 0;
    if (rc == -EBADMSG || (rc > 0 && entry->key.len < 2)) {
        self->iterator.valid = false;
        return fail_damaged(file_name_of(FILE_STORE, self->file->summary.number),
                            index_of(self)->blocks[self->held[0].number].offset, "malformed block");
    }
    return MIN(rc, 0);
}

static bool holds(const struct held_block *held, size_t number)
{
    return held->block && held->number == number;
}

static int open_block(struct file_iterator *self, size_t number)
{
    struct held_block *held = self->held;
    struct block_fetcher *fetcher = &self->fetcher;

    if (!holds(&held[0], number)) {
        struct held_block wanted = held[1];

        held[1] = held[0];
        held[0] = wanted;
    }
    if (!holds(&held[0], number)) {
        bool is_long = ++self->blocks_fetched > SHORT_SCAN_BLOCKS;

        if (is_long && fetcher->policy == CACHE_EVICT_FOR)
            fetcher->policy = CACHE_IF_ROOM;
        fetcher->reads_ahead = is_long && held[1].number + 1 == number;
        block_unref(held[0].block);
        held[0].number = number;

        int rc = store_file_block(self->file, number, fetcher, &held[0].block);
        if (rc < 0)
            return rc;
    }
    return block_open(&self->reader, block_bytes(held[0].block));
}

int file_iterator_seek_block(struct file_iterator *iterator, size_t number)
{
    if (number >= index_of(iterator)->block_count)
        return settle(iterator, 0);

    int rc = open_block(iterator, number);
    return settle(iterator, rc < 0 ? rc : block_next(&iterator->reader, &iterator->iterator.entry));
}

static int file_next(struct iterator *iterator)
{
    struct file_iterator *self = self_of(iterator);
    int rc = block_next(&self->reader, &iterator->entry);

    block_look_ahead(&self->reader);
    return rc ? settle(self, rc) : file_iterator_seek_block(self, self->held[0].number + 1);
}

static int file_seek(struct iterator *iterator, struct slice key)
{
    struct file_iterator *self = self_of(iterator);
    struct file_index *index;
    int rc = store_file_index(self->file, &index);

    if (rc < 0)
        return settle(self, rc);

    size_t number = file_index_find(index, key);
    if (number == index->block_count)
        return settle(self, 0);
    rc = open_block(self, number);
    if (rc == 0)
        rc = block_seek(&self->reader, key, &iterator->entry);
    return rc ? settle(self, rc) : file_iterator_seek_block(self, number + 1);
}

static int file_seek_before(struct iterator *iterator, struct slice key)
{
    struct file_iterator *self = self_of(iterator);
    struct file_index *index;

    if (key.len && slice_compare(key, self->file->summary.first_key) <= 0)
        return settle(self, 0);

    int rc = store_file_index(self->file, &index);
    if (rc < 0)
        return settle(self, rc);

    size_t count = index->block_count;
    size_t end = key.len ? MIN(file_index_find(index, key) + 1, count) : count;
    while (rc == 0 && end > 0) {
        rc = open_block(self, --end);
        if (rc == 0)
            rc = block_seek_before(&self->reader, key, &iterator->entry);
    }
    return settle(self, rc);
}

static void file_release(struct iterator *iterator)
{
    struct file_iterator *self = self_of(iterator);

    block_unref(self->held[0].block);
    block_unref(self->held[1].block);
    buf_release(&self->fetcher.ahead);
    buf_release(&self->reader.key);
}

void file_iterator_init(struct file_iterator *iterator, struct store_file *file,
                        enum cache_policy policy, struct counters *counters)
{
    static const struct iterator_ops ops = {
        .seek = file_seek,
        .seek_before = file_seek_before,
        .next = file_next,
        .release = file_release,
    };

    *iterator = (struct file_iterator){
        .iterator = {.ops = &ops},
        .file = file,
        .fetcher = {.policy = policy, .counters = counters},
        .reader = {.key = BUF_IN(iterator->key_space)},
    };
}
