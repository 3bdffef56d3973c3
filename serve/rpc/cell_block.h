/* Cells as HBase's KeyValueCodec writes them, one after another behind a call or a reply. */
#pragma once

#include "engine/base/buf.h"
#include "engine/model/cell.h"

#define HBASE_ROW_MAX INT16_MAX
#define WIRE_CELL_BYTES_MIN 24
#define LATEST_TIMESTAMP INT64_MAX /* in a write: the server's time */

enum key_type {
    KEY_TYPE_UNKNOWN = 0,
    KEY_TYPE_PUT = 4,
    KEY_TYPE_DELETE_VERSION = 8,
    KEY_TYPE_DELETE_FAMILY_VERSION = 10,
    KEY_TYPE_DELETE_COLUMN = 12,
    KEY_TYPE_DELETE_FAMILY = 14,
};

/* The types of markers are even numbers in the same order. */
static inline enum key_type key_type_of_marker(enum marker marker)
{
    return marker == MARKER_NONE ? KEY_TYPE_PUT
                                 : KEY_TYPE_DELETE_VERSION + 2 * (marker - MARKER_VERSION);
}

static inline enum marker marker_of_key_type(enum key_type type)
{
    return type == KEY_TYPE_PUT ? MARKER_NONE
                                : MARKER_VERSION + (type - KEY_TYPE_DELETE_VERSION) / 2;
}

struct wire_cell {
    struct slice row, family, qualifier, value;
    int64_t timestamp;
    enum key_type type;
    int64_t deadline_ms; /* from a tag that cell_block_add() wrote */
};

/* Takes the first cell off the block, and borrows its bytes. */
int cell_block_take(struct slice *block, struct wire_cell *cell);

/* Refuses a row key that is too long for HBase. The cell's own TTL is shown as a tag. */
int cell_block_add(struct buf *block, const struct cell *cell, bool shows_ttl);
