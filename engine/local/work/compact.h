/* Merges store files: when policy.h says so, or on command. */
#pragma once

#include "engine/local/state.h"
#include "engine/local/work/policy.h"

int compact_step(struct local *local, int64_t *due_ms);

/* Picks the run to compact in one shelf, or none. */
typedef struct run run_chooser(const struct place *place, int64_t now_ms, const void *arg);

/* Compacts what `choose` picks in each shelf of the table, on this thread. */
int compact_table(struct local *local, uint64_t table, run_chooser *choose, const void *arg);

/* Loads the files of in_memory families, and lets go of those that no longer are. */
int settle_residency(const struct table *table);
