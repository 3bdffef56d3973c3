#pragma once

#include <stddef.h>

/*
 * Binary search: sets `at` to the first index in [first, end) for which `is_before` is false, or to
 * `end`. `is_before` is an expression in `at` that is true up to some index and false from there.
 */
#define bisect(at, first, end, is_before)                                                          \
    do {                                                                                           \
        size_t low_ = (first), high_ = (end);                                                      \
        while ((at) = (low_ + high_) / 2, low_ < high_) {                                          \
            if (is_before)                                                                         \
                low_ = (at) + 1;                                                                   \
            else                                                                                   \
                high_ = (at);                                                                      \
        }                                                                                          \
    } while (0)
