/* The cells of a reply. They gather in the call's cell block, whether or not the client takes one.
 */
#pragma once

#include "serve/proto/client.pb-c.h"
#include "serve/rpc/call.h"
#include "serve/rpc/cell_block.h"

#define REPLY_BYTES_MAX GIB

/* Describes the next `count` cells of `cells`, and takes them off it. NULL if memory ran out. */
Pb__Result *result_take(struct rpc_call *call, struct slice *cells, size_t count);

/* Describes the `count` cells that the reply has gained since it had `start` bytes. */
Pb__Result *result_since(struct rpc_call *call, size_t start, size_t count);

/* A result that has the cells in itself, and borrows their keys. */
Pb__Result *result_of_cells(struct rpc_call *call, const struct cell *cells, size_t count);
