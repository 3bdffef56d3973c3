/* What one line of input asks for, whatever its format. */
#pragma once

#include "engine/batch.h"

struct field {
    struct slice family;
    struct slice qualifier;
    struct slice value;
    bool is_absent; /* the row is to have no such cell */
};

struct record {
    uint64_t line;
    struct slice row;
    int64_t version;      /* VERSION_NEXT in every record of an input, or in none */
    struct field *fields; /* in order of family and qualifier, each once */
    size_t count;
};

static inline int field_compare(const struct field *a, const struct field *b)
{
    int order = slice_compare(a->family, b->family);

    return order ? order : slice_compare(a->qualifier, b->qualifier);
}
