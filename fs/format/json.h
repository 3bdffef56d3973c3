/* Rows as JSON objects: writing their parts, and reading one. */
#pragma once

#include "engine/base/buf.h"

/* Adds a quoted string. `text` must be valid UTF-8. */
void json_add_string(struct buf *out, struct slice text);

/* Adds a string, or {"base64":"..."} if the bytes are binary. Nothing is trimmed. */
void json_add_bytes(struct buf *out, struct slice bytes);

/* Adds "FAMILY:QUALIFIER", spelled as escape_column_label() does. */
void json_add_column(struct buf *out, struct slice family, struct slice qualifier);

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
