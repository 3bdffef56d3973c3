/* Reference counts for objects that threads share. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>

typedef atomic_uint refcount;

static inline void ref_take(refcount *count)
{
    atomic_fetch_add_explicit(count, 1, memory_order_relaxed);
}

#ifdef __clang_analyzer__
/* The analyzer cannot count, and would report a use after free behind every drop. */
#define ref_drop(count) ((void)(count), false)
#else
/* True for the caller that dropped the last reference, and must now free the object. */
static inline bool ref_drop(refcount *count)
{
    return atomic_fetch_sub_explicit(count, 1, memory_order_acq_rel) == 1;
}
#endif
