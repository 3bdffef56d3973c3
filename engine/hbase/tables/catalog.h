/*
 * The cluster's tables as this mount last saw them.
 *
 * HBase knows a table only by name, so ids are handed out here, and last until the table is seen
 * to be gone. A schema is trusted for `ttl_ms`; that a table is missing, never.
 */
#pragma once

#include <pthread.h>

#include "engine/hbase/wire/descriptor.h"
#include "engine/hbase/wire/gateway.h"
#include "engine/stats.h"

struct catalog {
    struct gateway *gateway;
    int64_t ttl_ms;

    pthread_mutex_t lock;           /* over all below; never held during a call */
    struct catalog_entry **by_name; /* sorted, and with those that are gone */
    size_t count;
    size_t capacity;
    struct catalog_entry **by_id; /* id 1 comes first */
    size_t id_count;
    size_t id_capacity;
    struct stats totals;
};

void catalog_init(struct catalog *catalog, struct gateway *gateway, int64_t ttl_ms);
void catalog_release(struct catalog *catalog);

/* False for the namespaces `hbase`, which is HBase's own, and `default`, which is never spelled. */
bool catalog_admits(struct slice name);

int catalog_list(struct catalog *catalog, struct schema_list *list);
int catalog_find(struct catalog *catalog, struct slice name, const struct schema **schema);
int catalog_schema(struct catalog *catalog, uint64_t table, const struct schema **schema);

/* Asks the cluster now. `descriptor`, if not NULL, needs releasing whatever the outcome. */
int catalog_fetch(struct catalog *catalog, struct slice name, const struct schema **schema,
                  struct descriptor *descriptor);

/* Replaces `schema` with the table's present one; on failure leaves it. */
int catalog_refresh(struct catalog *catalog, const struct schema **schema,
                    struct descriptor *descriptor);

/* Notes that the table is gone. */
void catalog_forget(struct catalog *catalog, const struct schema *schema);

/*
 * Finds out why a call on a table's data failed with `rc`, as HBase's errors come without a type.
 * Returns 0 if the table had lost a family: `schema` is then new, and the call worth making again.
 */
int catalog_diagnose(struct catalog *catalog, const struct schema **schema, int rc);

/* Requests are counted here, since the gateway does not pass on the region servers' figures. */
void catalog_count(struct catalog *catalog, uint64_t table, const struct stats *more);
void catalog_stats(struct catalog *catalog, uint64_t table, struct stats *stats);
