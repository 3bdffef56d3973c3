/* Works out from the opening of a text what its format is, and a table's separator and header. */
#pragma once

#include "fs/import/options.h"
#include "fs/import/read/split.h"

/* How much of the input a sample is. */
enum sample_extent {
    SAMPLE_PARTIAL, /* more will come: decide only on enough of it */
    SAMPLE_PAUSED,  /* more may come: decide on less, if that is plain */
    SAMPLE_WHOLE,
};

struct detection {
    enum import_format format; /* never IMPORT_DETECT */
    struct dialect dialect;
    uint64_t first_line; /* of the header, or with --columns of the data */
    bool skips_titles;   /* text above that line is passed over on a guess */
};

/* 1 once decided, 0 if that takes more text. EINVAL names the flag that settles a doubt. */
int detect(const struct import_options *options, struct slice text, enum sample_extent extent,
           struct detection *found);
