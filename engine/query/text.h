/*
 * What a value means to comparisons, indexes, sums and exports.
 *
 * A value that is UTF-8 without NUL has a text: itself, less one trailing LF or CRLF. Any other
 * value is binary, and is never trimmed. A text may also be a number. Numbers compare exactly, as
 * the decimals that they spell, however many digits they have.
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

/* Its magnitude is 0.DIGITS times ten to the `exponent`. It borrows the text it came from. */
struct number {
    int sign;            /* -1, 0 or 1 */
    int exponent;        /* 0 for zero */
    struct slice digits; /* from the first to the last that is not 0; a point may lie among them */
    bool is_integer;     /* spelled without point or exponent, and fits `integer` */
    int64_t integer;
};

/*
 * Takes the whole text: an optional sign, digits with an optional point, and an optional exponent,
 * as in -12, 007, 3.50, .5 and 1e6. A magnitude that no double can hold is not a number.
 */
bool number_parse(struct slice text, struct number *number);

/*
 * Only a plain number, which a 64-bit integer or a double gives back as it is spelled, trailing
 * zeros aside: -12 and 3.50, but not 007, +1, .5, 1e6, -0 or a fraction of over 15 digits.
 */
bool number_parse_plain(struct slice text, struct number *number);

int number_compare(const struct number *a, const struct number *b);
double number_to_double(const struct number *number);

/* The order of .order: numbers by value, then other texts by their bytes. 1.0 ties with 1. */
int text_compare(struct slice a, struct slice b);

/*
 * Encodings whose byte order is that of text_compare(). None is a prefix of another, so more may
 * follow one in a key, and inverting its bytes reverses the order. Each starts with its tag.
 */
enum order_tag {
    ORDER_NEGATIVE = 0x10,
    ORDER_ZERO,
    ORDER_POSITIVE,
    ORDER_BYTES,
    ORDER_MISSING, /* alone, for a row without the column: after every value */
};

void order_encode_text(struct buf *out, struct slice text); /* whichever of the next two applies */
void order_encode_number(struct buf *out, const struct number *number);
void order_encode_bytes(struct buf *out, struct slice bytes);

/* The length of the encoding that `key` starts with, or 0 if it is malformed. */
size_t order_encoded_length(struct slice key);

/* Inverts the bytes of `out` from `start` on. */
void order_invert(struct buf *out, size_t start);
