/* The store interface on an Apache HBase cluster, through its Thrift2 gateway. */
#pragma once

#include "engine/open.h"

#define HBASE_SCHEME "hbase://"

static inline bool hbase_is_location(const char *location)
{
    return slice_starts_with(slice_str(location), SLICE(HBASE_SCHEME));
}

/* Whether a key of store_options.settings is one that only a cluster takes. */
bool hbase_has_option(struct slice key);

/* For such a key: EINVAL says what it accepts. */
int hbase_check_option(struct slice key, struct slice value);

/* The location is hbase://HOST:PORT. */
int hbase_open(const struct store_options *options, struct store **store);
