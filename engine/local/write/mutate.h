/* Turns a mutation into entries, in the memstores and in the writer's log record. */
#pragma once

#include "engine/local/write/write.h"

/* The mutation has been admitted against this catalog. */
int apply_mutation(struct writer *writer, const struct catalog *catalog, struct mutation *mutation);
