/*
 * Reads one column. It opens the shelf's sources one at a time, newest first, so a read that the
 * first answers never touches the others. For ordinary keys it allocates nothing.
 */
#pragma once

#include "engine/local/catalog/catalog.h"
#include "engine/local/read/column.h"
#include "engine/local/read/merge.h"
#include "engine/scan.h"

/* It points into itself, so it must not be moved. */
struct lookup {
    struct iterator chain; /* the column's entries in each source in turn */
    struct column_reader column;
    const struct source *next_source;
    const struct source *end;
    struct source_options options;
    union source_iterator current;
    struct slice key;
    struct slice stem;
    uint32_t stem_hash; /* set if a file is among the sources */
    bool has_column;
};

/* `key` must outlive the lookup. Release it even if this fails. */
int lookup_open(struct lookup *lookup, const struct place *place, const struct moment *moment,
                struct slice key, struct version_range range, uint32_t max_versions);

/* As column_next(). */
static inline int lookup_next(struct lookup *lookup, const struct entry **version)
{
    return lookup->has_column ? column_next(&lookup->column, version) : 0;
}

void lookup_release(struct lookup *lookup);

/* As store_get(), in the given catalog. */
int catalog_get(const struct catalog *catalog, const struct moment *moment, const struct get *get,
                struct cell *cell, struct buf *value);

struct column_request column_request_for(const struct place *place, const struct moment *moment,
                                         struct version_range range, uint32_t max_versions);
