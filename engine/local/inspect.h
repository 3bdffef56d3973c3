/* The operations of engine/model/store.h that measure. */
#pragma once

#include "engine/local/state/state.h"

int local_regions(struct store *store, uint64_t table, struct region_list *list);
int local_regions_through(struct store *store, uint64_t table, struct slice row, size_t count,
                          struct region_list *list);
int local_stats(struct store *store, uint64_t table, struct stats *stats);
void local_health(struct store *store, struct health *health);
