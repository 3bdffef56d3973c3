/*
 * The stages of a running query. They work a row at a time, so that a limit can stop at the end of
 * a row without searching for the next that matches.
 */
#pragma once

#include "engine/base/coding.h"
#include "engine/query/plan.h"

struct rows {
    const struct rows_ops *ops;

    /* Of the current row. */
    struct slice key;
    struct slice order_key; /* from the filter of an ordered query */
};

/* Both return 1, 0 at the end, or an error after which only `close` may be called. */
struct rows_ops {
    int (*next_row)(struct rows *rows);
    int (*next_cell)(struct rows *rows, struct cell *cell); /* not if the plan reads only keys */
    void (*close)(struct rows *rows);
};

/* The rows that pass the filters, by key. */
int matching_rows_open(const struct plan *plan, struct rows **rows);

/* The same, in the query's order. */
int ordered_rows_open(const struct plan *plan, struct rows **rows);

/* A cell set aside by a stage, without its row. Unpacking borrows the packed bytes. */
void cell_pack(struct buf *out, const struct cell *cell);
void cell_unpack(struct decoder *in, struct slice row, struct cell *cell);
