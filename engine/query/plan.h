/* How a query will be answered: what is read from the store, and what is left to do above it. */
#pragma once

#include "engine/query/query.h"

enum access {
    ACCESS_NOTHING, /* its bounds contradict each other */
    ACCESS_POINT,
    ACCESS_RANGE,
    ACCESS_FULL,
    ACCESS_CANDIDATES, /* only the rows that an access path names */
};

/* Row keys in the direction of the scan, each once. One that the query rejects does no harm. */
struct candidates {
    /* 1 with a key that lasts until the next call, or 0 at the end. */
    int (*next)(struct candidates *candidates, struct slice *key);
    void (*close)(struct candidates *candidates);
};

/* A way to find rows other than by key. Its candidates are read and rechecked like any rows. */
struct plan;
struct access_path {
    const char *name; /* the first line of an explanation: "index scan" */

    /* Says what it looks up, in one line without its end. */
    void (*describe)(const struct plan *plan, struct buf *out);
    int (*open)(const struct plan *plan, struct candidates **candidates);
};

struct plan {
    struct store *store;
    const struct query *query;
    const struct schema *schema;
    const struct moment *own_moment; /* if the query brought none */

    enum access access;
    const struct access_path *path; /* with ACCESS_CANDIDATES */

    struct scan scan;      /* it has the moment, and reads the columns that are tested too */
    bool reads_unshown;    /* the scan has columns that the query does not show */
    bool passing_is_proof; /* a row that passes the predicates has a cell to show */
    bool refetches;        /* only keys are sorted, and then the chosen rows are read again */
    struct arena arena;
};

/* Reads no rows. The query must outlive the plan. Release it even if this fails. */
int plan_make(struct plan *plan, struct store *store, const struct query *query);
void plan_release(struct plan *plan);

/* The cells of `scan`, by the plan's access, before any filter. */
int plan_open_cells(const struct plan *plan, struct cursor **cursor);

/* Whether a region may hold rows that the plan reads. */
bool plan_touches(const struct plan *plan, const struct region_info *region);

/* How many rows the query takes before it stops, skipped ones included; 0 if it takes all. */
uint64_t query_rows_taken(const struct query *query);
