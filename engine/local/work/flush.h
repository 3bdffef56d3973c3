/* Writes memstores out as store files: each family of each region by itself, when it is due. */
#pragma once

#include "engine/local/state.h"

int flush_step(struct local *local, int64_t *due_ms);

/* These return once all that was written before the call is in store files. */
int flush_table(struct local *local, uint64_t table);
int flush_everything(struct local *local);

/* Flushing starts here, so that writers seldom meet the budget itself. */
static inline uint64_t flush_pressure_bytes(const struct settings *settings)
{
    return (uint64_t)settings->memstore_size / 4 * 3;
}
