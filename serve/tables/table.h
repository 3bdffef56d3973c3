/* Tables as clients name them. HBase's table default:t is the table t, and n:t is n:t. */
#pragma once

#include "serve/rpc/call.h"

#define META_TABLE "hbase:meta"

/* The name in the store. It lies in the arena or in `name`. */
int table_name_from_pb(struct arena *arena, const Pb__TableName *name, struct slice *stored);

/* It borrows `stored`. */
Pb__TableName table_name_to_pb(struct slice stored);

/* The same, with a copy, in the arena. NULL if memory ran out. */
Pb__TableName *table_name_new(struct arena *arena, const char *stored);

/* E_TABLE_NOT_FOUND if there is none. It checks no permission. */
int served_table_find(struct rpc_call *call, struct slice name, const struct schema **schema);

/*
 * The result of a read or write of the table, which may be NULL for hbase:meta. If the store
 * refused it because the table was altered or deleted meanwhile, the client is told to try again,
 * and then gets the exception that HBase has for the new state.
 */
int served_table_outcome(struct rpc_call *call, const struct schema *schema, int rc);

bool served_table_is_disabled(const struct schema *schema);
