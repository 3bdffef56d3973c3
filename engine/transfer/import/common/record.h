/* One parsed line of input, whatever its format. */
#pragma once

#include "engine/model/batch.h"
#include "engine/model/type.h"

/* How a value is represented. It stays as it was read while its column may still get a type. */
enum value_form {
    FORM_STORED, /* the bytes to store */
    FORM_TEXT,   /* a field of CSV or TSV */
    FORM_JSON,   /* a number, a boolean, an object or an array, as it was spelled */
    FORM_JSON_STRING,
    FORM_JSON_BINARY,
    FORM_JSON_NULL, /* absent, unless the type is json */
    FORM_COUNT,
};

struct import_field {
    struct slice family;
    struct slice qualifier;
    uint64_t name_id; /* fields that share one, other than 0, have the same name */
    struct slice value;
    bool is_absent; /* the row is to have no such cell */
    enum value_form form;
    enum type type;     /* of its column, while the input is read */
    bool is_type_given; /* while it is read: --type names the column */
};

struct import_record {
    uint64_t line; /* past the reader, a place: see files.h */
    struct slice row;
    int64_t version;             /* VERSION_NEXT in every record of an input, or in none */
    int64_t deadline_ms;         /* only with a version; or NO_DEADLINE */
    struct import_field *fields; /* in order of family and qualifier, each once */
    size_t count;
    bool is_placeholder; /* the line had no values; one empty field creates the row */

    struct slice guessed_key; /* the key column's name, if it is the key only for being first */
    bool is_header_uncertain; /* the choice of the header drew a warning */
};

static inline int field_compare(const struct import_field *a, const struct import_field *b)
{
    if (a->name_id && a->name_id == b->name_id)
        return 0;

    int order = slice_compare(a->family, b->family);
    return order ? order : slice_compare(a->qualifier, b->qualifier);
}

/* Roughly how many bytes the cell adds to a batch. */
static inline uint64_t field_weight(struct slice row, const struct import_field *field)
{
    return 64 + row.len + field->family.len + field->qualifier.len + field->value.len;
}
