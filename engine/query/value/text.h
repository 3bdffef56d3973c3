/*
 * What a value means to comparisons, indexes, sums and exports.
 *
 * A value that is UTF-8 without NUL has a text: itself, less one trailing LF or CRLF. Any other
 * value is binary, and is never trimmed. A text may also be a number (number.h).
 */
#pragma once

#include "engine/base/buf.h"

#define UTF8_MARK "\xef\xbb\xbf" /* the byte-order mark */

/* The length of the valid UTF-8 character (NUL included) that `s` starts with, or 0. */
size_t utf8_char_length(struct slice s);

bool value_is_text(struct slice value);

/* The value's text, or all of a binary value. */
static inline struct slice value_text(struct slice value)
{
    if (value.len == 0 || value.data[value.len - 1] != '\n' || !value_is_text(value))
        return value;
    return slice_head(value, value.len - (slice_ends_with(value, SLICE("\r\n")) ? 2 : 1));
}

/* Without the byte-order mark that it starts with, if it does. */
static inline struct slice text_without_mark(struct slice text)
{
    return slice_tail(text, slice_starts_with(text, SLICE(UTF8_MARK)) ? strlen(UTF8_MARK) : 0);
}
