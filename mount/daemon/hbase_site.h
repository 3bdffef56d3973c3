/* HBase's configuration file, hbase-site.xml. */
#pragma once

#include "engine/base/buf.h"

/* Adds a key=value line for each property that is one of our settings, and reports the others. */
int hbase_site_read(const char *path, struct buf *settings);
