/* For tests at the store interface, on the cluster that ROWFS_CLUSTER names. */
#pragma once

#include "tests/support/check.h"

#include "engine/hbase/hbase.h"

struct store *cluster_open(const char *options);

/* Whether it is `rowfs serve`, which lacks HBase's default rules for deletes. */
static inline bool cluster_is_served(void)
{
    return getenv("ROWFS_SERVED") != NULL;
}

/* A draft under a name that no other test uses, with these .schema lines applied. */
struct schema *unique_draft(const char *lines);
uint64_t create_table(struct store *store, const char *lines);

/* As the Java client would make it, with HBase's default rules for deletes. */
uint64_t create_classic_table(struct store *store, const char *lines);

#define YEAR_2001 INT64_C(1000000000000)
#define YEAR_2100 INT64_C(4100000000000)

/* All versions that came from a clock become the same one. */
int64_t comparable_version(int64_t version);

void describe_column(struct buf *out, struct slice row, struct slice family,
                     struct slice qualifier);

/* A line per cell: ROW/FAMILY:QUALIFIER@VERSION=VALUE, with #SIZE for the value if `sizes_only`. */
void describe_scan(struct store *store, const struct scan *scan, struct buf *out);
