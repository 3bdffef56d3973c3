/* Texts that are numbers. They compare exactly, as the decimals that they spell, however long. */
#pragma once

#include "engine/base/slice.h"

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
