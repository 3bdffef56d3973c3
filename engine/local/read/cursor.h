/* The local engine's scan: region by region, row by row, family by family. */
#pragma once

#include "engine/local/catalog/catalog.h"
#include "engine/local/work/scheduler.h"
#include "engine/scan.h"

/* As store_scan(), in the given catalog. The cursor keeps its own reference to the table. */
int catalog_scan(const struct catalog *catalog, const struct moment *moment,
                 const struct scan *scan, struct scheduler *scheduler, struct cursor **cursor);
