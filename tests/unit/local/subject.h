/* Takes random steps on a table and on its model, which must agree after each. */
#pragma once

#include "tests/support/check.h"

#include "tests/support/model.h"
#include "tests/support/rig.h"
#include "tests/unit/local/past_check.h"

enum {
    SUBJECT_STEPS = 1200
};

/* One table, its model, and what was put by for later. */
struct subject {
    struct rig *rig;
    struct rng rng;
    uint64_t table;
    uint64_t rows; /* how many distinct keys it uses */
    bool is_indexed;
    bool has_deadlines;
    struct model *model;
    bool has_history; /* at times */
    struct timeline timeline;
    struct model *snapshot;
    int64_t snapshot_ms;
    const struct read_view *read_view;
    struct model *at_read_view;
    struct arena arena; /* for one step */
    struct buf actual, expected;
};

static inline uint64_t pick(struct subject *s, uint64_t bound)
{
    return rng_below(&s->rng, bound);
}

/* A store so small that it often flushes and splits. Any log line but a stall fails the test. */
struct rig *subject_rig_start(bool is_stepped);

/* The seed also chooses the table's settings. */
void subject_start(struct subject *s, struct rig *rig, uint64_t seed, const char *name);
void subject_step(struct subject *s);

/* Kills or closes the store, and opens it again. */
void subject_reopen(struct subject *s);
void subject_end(struct subject *s);
