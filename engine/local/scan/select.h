/* Chooses the sources of a family store that a scan has to read. */
#pragma once

#include "engine/local/catalog/catalog.h"
#include "engine/local/read/merge.h"

struct source_filter {
    struct key_range keys;
    struct slice stem; /* of the one row wanted, or empty */
    struct version_range versions;
    struct source_options options;
    bool is_raw; /* a source matters even if it has no version */
};

/* Initializes `merge`, which needs releasing even if this fails. It is not positioned yet. */
int select_sources(struct merge_iterator *merge, const struct family_place *place,
                   const struct source_filter *selection);
