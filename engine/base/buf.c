#include "engine/base/buf.h"

#include <stdarg.h>
#include <stdio.h>

#include "engine/base/mem.h"

void buf_release(struct buf *buf)
{
    if (!buf->borrowed)
        free(buf->data);
    *buf = (struct buf){0};
}

bool buf_grow(struct buf *buf, size_t extra)
{
    if (buf->failed || extra > SIZE_MAX / 4 - buf->len) {
        buf->failed = true;
        return false;
    }

    size_t capacity = MAX(MAX(buf->len + extra, buf->capacity * 2), 64);
    char *data = mem_resize(buf->borrowed ? NULL : buf->data, capacity);
    if (!data) {
        buf->failed = true;
        return false;
    }
    if (buf->borrowed && buf->data)
        slice_copy(data, buf_slice(buf));
    *buf = (struct buf){.data = data, .len = buf->len, .capacity = capacity};
    return true;
}

void buf_printf(struct buf *buf, const char *format, ...)
{
    size_t needed = 1;

    while (buf_reserve(buf, needed)) {
        size_t room = buf->capacity - buf->len;
        va_list args;

        va_start(args, format);
        int length = vsnprintf(buf->data + buf->len, room, format, args);
        va_end(args);

        if (length < 0) {
            buf->failed = true;
        } else if ((size_t)length < room) {
            buf->len += (size_t)length;
            return;
        }
        needed = (size_t)length + 1;
    }
}

const char *buf_cstr(struct buf *buf)
{
    if (!buf_reserve(buf, 1))
        return NULL;
    buf->data[buf->len] = '\0';
    return buf->data;
}
