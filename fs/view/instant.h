/* A point in time as a path spells it. */
#pragma once

#include "engine/base/slice.h"

struct instant {
    bool is_age;
    int64_t ms; /* how long ago; or else a version, which is negative before 1970 */
};

/* A version (digits alone), an age such as 90s, or an ISO 8601 date or time, UTC unless it says. */
int instant_parse(struct slice text, struct instant *instant);
