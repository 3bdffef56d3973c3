/*
 * The order in which HBase runs a batch that is not atomic. Increments and appends keep their
 * places. Between them the gets come first, and then each row's puts and deletes act at once.
 */
#pragma once

#include "serve/data/change.h"

/*
 * Reorders `changes`, in which an action that is no mutation has no message. Returns where each
 * came from, in the arena, or NULL if memory ran out. Actions that return cells keep their order.
 */
size_t *batch_order_sort(struct arena *arena, struct client_change *changes, size_t count);

/*
 * How many of the sorted changes make the next write: all of a row that has a delete, or else the
 * puts up to such a row. It is 0 at any other action.
 */
size_t batch_order_next_write(const struct client_change *changes, size_t count);
