/* A record is: key length (4 bytes), value length (4 bytes), key, value. */
#include "engine/query/sort/spill.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#include "engine/base/coding.h"
#include "engine/base/task.h"

enum {
    TAIL_MAX = 256 * KIB,
    RECORD_HEADER = 8,
};

const char *spill_directory(const struct store *store)
{
    const char *location = store->traits.location;

    return location && location[0] == '/' && !store->traits.read_only ? location : NULL;
}

static int open_nameless(const char *directory)
{
    return open(directory, O_TMPFILE | O_RDWR | O_EXCL | O_CLOEXEC, 0600);
}

int spill_open_file(const char *directory)
{
    task_will_block();

    int fd = directory ? open_nameless(directory) : -1;
    if (fd >= 0)
        return fd;

    directory = getenv("TMPDIR");
    if (!directory || !directory[0])
        directory = "/tmp";
    fd = open_nameless(directory);
    if (fd >= 0)
        return fd;

    /* Not every filesystem has O_TMPFILE. */
    char path[PATH_MAX];
    snprintf(path, sizeof(path), "%s/rowfs-XXXXXX", directory);
    fd = mkostemp(path, O_CLOEXEC);
    if (fd < 0)
        return fail_errno("cannot make a temporary file in %s (TMPDIR chooses where)", directory);
    unlink(path);
    return fd;
}

static int write_to_file(struct spill *spill, struct slice bytes)
{
    task_will_block();
    if (!spill->has_file) {
        spill->fd = spill_open_file(spill->directory);
        if (spill->fd < 0)
            return spill->fd;
        spill->has_file = true;
    }
    while (bytes.len) {
        ssize_t written = write(spill->fd, bytes.data, bytes.len);

        if (written < 0 && errno == EINTR)
            continue;
        if (written < 0)
            return fail_errno("cannot write a temporary file");
        bytes = slice_tail(bytes, (size_t)written);
        spill->file_size += (uint64_t)written;
    }
    return 0;
}

int spill_add(struct spill *spill, struct slice bytes)
{
    if (spill->tail.len + bytes.len > TAIL_MAX) {
        int rc = write_to_file(spill, buf_slice(&spill->tail));

        if (rc < 0)
            return rc;
        buf_clear(&spill->tail);
        if (bytes.len > TAIL_MAX)
            return write_to_file(spill, bytes);
    }
    buf_add_slice(&spill->tail, bytes);
    return buf_status(&spill->tail);
}

int spill_read(const struct spill *spill, uint64_t offset, void *to, size_t len)
{
    char *next = to;

    if (offset > spill_size(spill) || len > spill_size(spill) - offset)
        return fail(EIO, "read past the end of a temporary file");
    while (len && offset < spill->file_size) {
        task_will_block();

        ssize_t got = pread(spill->fd, next, MIN(len, spill->file_size - offset), (off_t)offset);
        if (got < 0 && errno == EINTR)
            continue;
        if (got < 0)
            return fail_errno("cannot read a temporary file");
        if (got == 0)
            return fail(EIO, "a temporary file was cut short");
        next += got;
        offset += (uint64_t)got;
        len -= (size_t)got;
    }
    if (len)
        memcpy(next, spill->tail.data + (offset - spill->file_size), len);
    return 0;
}

void spill_clear(struct spill *spill)
{
    if (spill->has_file)
        close(spill->fd);
    spill->has_file = false;
    spill->file_size = 0;
    buf_clear(&spill->tail);
}

void spill_release(struct spill *spill)
{
    spill_clear(spill);
    buf_release(&spill->tail);
}

int spill_add_record(struct spill *spill, struct slice key, struct slice value)
{
    char header[RECORD_HEADER];

    store_u32(header, (uint32_t)key.len);
    store_u32(header + 4, (uint32_t)value.len);

    int rc = spill_add(spill, slice_of(header, sizeof(header)));
    if (rc == 0)
        rc = spill_add(spill, key);
    return rc < 0 ? rc : spill_add(spill, value);
}

static int read_more(struct spill_reader *reader, size_t len)
{
    struct buf *window = &reader->window;
    size_t have = window->len - reader->consumed;

    if (len - have > reader->end - reader->offset)
        return fail(EIO, "a temporary file is damaged");
    if (have)
        memmove(window->data, window->data + reader->consumed, have);
    window->len = have;
    reader->consumed = 0;

    size_t more = MIN(MAX(len, (size_t)SPILL_READ_SIZE) - have, reader->end - reader->offset);
    if (!buf_reserve(window, more))
        return fail(ENOMEM, "out of memory");

    int rc = spill_read(reader->spill, reader->offset, window->data + have, more);
    if (rc < 0)
        return rc;
    window->len += more;
    reader->offset += more;
    return task_check();
}

/* Makes sure that the window has `len` bytes that are not yet consumed. */
static inline int fill_window(struct spill_reader *reader, size_t len)
{
    return reader->window.len - reader->consumed >= len ? 0 : read_more(reader, len);
}

int spill_reader_next(struct spill_reader *reader, struct slice *key, struct slice *value)
{
    if (reader->consumed == reader->window.len && reader->offset == reader->end)
        return 0;

    int rc = fill_window(reader, RECORD_HEADER);
    if (rc < 0)
        return rc;

    size_t key_len = load_u32(reader->window.data + reader->consumed);
    size_t value_len = load_u32(reader->window.data + reader->consumed + 4);
    rc = fill_window(reader, RECORD_HEADER + key_len + value_len);
    if (rc < 0)
        return rc;

    *key = slice_of(reader->window.data + reader->consumed + RECORD_HEADER, key_len);
    *value = slice_of(key->data + key_len, value_len);
    reader->consumed += RECORD_HEADER + key_len + value_len;
    return 1;
}

void spill_reader_restart(struct spill_reader *reader)
{
    reader->offset = 0;
    reader->end = spill_size(reader->spill);
    reader->consumed = 0;
    buf_clear(&reader->window);
}

void spill_reader_rewind(struct spill_reader *reader)
{
    if (reader->window.len == spill_size(reader->spill))
        reader->consumed = 0;
    else
        spill_reader_restart(reader);
}

void spill_reader_release(struct spill_reader *reader)
{
    buf_release(&reader->window);
    reader->consumed = 0;
}
