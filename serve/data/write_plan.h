/* Turns a client's changes into one batch. All reads see the rows as they were before it. */
#pragma once

#include "serve/data/change.h"
#include "serve/data/row_writers.h"

struct write_plan {
    struct rpc_call *call;
    struct store *store;
    const struct schema *schema;
    uint64_t nonce_group;
    int64_t now_ms;
    int64_t put_ms; /* for a put without a timestamp: not below the cell that a condition saw */
    int64_t highest_put; /* the highest timestamp in the batch, or -1 */
    struct batch batch;
    size_t put_count;             /* the batch starts with its puts */
    struct mutation *sorted_puts; /* a copy, by column and version, if the write has deletes */
    int64_t cell_bytes_max;       /* with its key; 0 is no limit */

    struct arena values;  /* those that were read, and those that increments and appends made */
    struct cell *results; /* of increments and appends */
    size_t result_count, result_capacity;
};

/* It borrows the bytes. */
int plan_add_put(struct write_plan *plan, const struct mutation *put);

/* 1 if it holds. */
int plan_condition(struct write_plan *plan, const Pb__Condition *condition);

/* Call it between the last put and the first delete. */
int plan_sort_puts(struct write_plan *plan);

struct put_range {
    const struct mutation *items;
    size_t count;
};

/* The write's puts in a delete's row, family or column: by column, and from the lowest version. */
struct put_range plan_puts_within(const struct write_plan *plan, const struct mutation *whole);

/* The two parts of a Delete. Versions go first: the ranges would keep them for earlier times. */
int plan_version_deletes(struct write_plan *plan, struct client_change *change);
int plan_range_deletes(struct write_plan *plan, const struct client_change *change);

/* The last step. It reorders the batch up to `end`, which is where the version deletes stop. */
int plan_make_room(struct write_plan *plan, size_t end);

int plan_delta(struct write_plan *plan, struct client_change *change);

/*
 * 1 with the newest version of `column` in the range, which may be NULL. Its value is in
 * `values`. The batch applies only if the column has not changed meanwhile.
 */
int plan_read_column(struct write_plan *plan, const struct wire_cell *column,
                     const Pb__TimeRange *range, struct cell *cell);
