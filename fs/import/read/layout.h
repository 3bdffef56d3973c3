/* Maps the names in a header, or of a JSON object's members, to a row key and columns. */
#pragma once

#include "engine/schema.h"
#include "fs/import/options.h"
#include "fs/import/record.h"

enum {
    KEY_COLUMNS_MAX = 32
};

#define NO_SOURCE SIZE_MAX

struct layout_rules {
    const struct schema *schema;
    struct slice family; /* for names without one */
    struct slice key;    /* a list of names; empty means the first column */
    enum key_recipe recipe;
    bool is_importtsv; /* HBASE_ROW_KEY and its kin have their meaning */
};

/* Zeroed is empty. A `source` is an index in `names`. */
struct layout {
    struct slice *names; /* trimmed; an empty one is not stored */
    size_t width;
    bool is_exported;

    size_t key_sources[KEY_COLUMNS_MAX];
    size_t key_count;
    enum key_recipe recipe;
    size_t version_source;

    struct layout_column *columns; /* in a record's order */
    size_t column_count;

    struct field *fields; /* this and the next belong to the latest record */
    struct buf row;
    struct arena arena;
};

/* Replaces what the layout held, and copies the names. EINVAL: no key, or a column twice. */
int layout_build(struct layout *layout, const struct layout_rules *rules, const struct slice *names,
                 size_t count);
void layout_release(struct layout *layout);

/*
 * Makes a record of `width` values, in which one without `data` is absent. It borrows from them
 * and from the layout. EINVAL: the values make no key.
 */
int layout_fill(struct layout *layout, const struct slice *values, struct record *record);
