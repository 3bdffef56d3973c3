/*
 * A blocked bloom filter: lines of 64 bytes, of which a key touches one, in six places. At ten
 * bits a key it lets about 1% of absent keys through, for one cache miss.
 */
#pragma once

#include "engine/base/buf.h"

uint32_t bloom_hash(struct slice key);

/* Replaces the content of `filter`. */
int bloom_build(const uint32_t *hashes, size_t count, struct buf *filter);

/* An empty filter lets everything through. */
bool bloom_may_hold(struct slice filter, uint32_t hash);
void bloom_prefetch(struct slice filter, uint32_t hash);
