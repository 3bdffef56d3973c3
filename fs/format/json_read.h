/* Reads a JSON object as the members of a row. */
#pragma once

#include "engine/base/slice.h"

enum json_kind {
    JSON_NULL,
    JSON_STRING,
    JSON_BINARY,  /* {"base64":"..."}, decoded */
    JSON_LITERAL, /* a number, true or false, as it was spelled */
    JSON_NESTED,  /* any other object or array, as it was spelled */
};

struct json_member {
    struct slice name;
    enum json_kind kind;
    struct slice value;
};

/* The member lasts for the call. An error ends the reading, and is its result. */
typedef int json_visit(const struct json_member *member, void *arg);

/*
 * Reads a text that is exactly one object, and visits its members in order. EINVAL says what is
 * wrong and where; members before that place have been visited.
 */
int json_read_object(struct slice text, json_visit *visit, void *arg);
