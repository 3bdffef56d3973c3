/* Whether a batch may be applied now: is it valid, is there room, and do its conditions hold? */
#pragma once

#include "engine/local/state.h"

/* With the write lock, which it lets go of while the batch has to wait. */
int admit_batch(struct local *local, const struct batch *batch);

/* With the write lock. ECANCELED if one does not hold. */
int check_conditions(struct local *local, const struct batch *batch);
