/* What a user can ask of an import. The keys are the flags of `rowfs import`. */
#pragma once

#include "fs/recipe.h"

enum import_format {
    IMPORT_DETECT,
    IMPORT_CSV,
    IMPORT_RAW_CSV, /* never removes the ' that guards a formula */
    IMPORT_TSV,
    IMPORT_RAW_TSV, /* neither quotes nor backslashes mean anything */
    IMPORT_JSONL,
    IMPORT_CELLS,
};

/* Zeroed is the defaults. The slices are borrowed. */
struct import_options {
    enum import_format format;
    struct slice encoding;
    char separator;       /* 0 detects it */
    int64_t header_line;  /* 0 detects it */
    struct slice columns; /* a list that stands in for the header */

    struct slice key; /* a list of columns */
    enum key_recipe recipe;
    struct slice family;

    bool skip_bad;
    bool changed_only;
    bool prune;
    bool dry_run;
};

/* EINVAL names the flag and what it accepts. A switch ignores its value. */
int import_options_set(struct import_options *options, struct slice key, struct slice value);

/* Refuses options that would have no effect on input of this format. */
int import_options_check(const struct import_options *options, enum import_format format);
