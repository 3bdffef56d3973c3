/* Counters: cells that hold a decimal integer, or HBase's eight big-endian bytes. */
#pragma once

#include "fs/batch/transaction.h"

enum counter_kind {
    COUNTER_DECIMAL,
    COUNTER_64,
};

/* A whole number with an optional sign. */
int counter_parse_step(struct slice text, int64_t *step);

/* Adds as part of a transaction. A missing or empty cell counts as 0; ERANGE on overflow. */
int counter_add_within(struct transaction *transaction, const struct target *column,
                       enum counter_kind kind, int64_t step, int64_t *sum);

/* Adds at once, trying until no other writer comes in between. */
int counter_add(struct fs *fs, const struct target *column, enum counter_kind kind, int64_t step,
                int64_t *sum);
