/* Writes the parts of a row's JSON object. */
#pragma once

#include "engine/base/buf.h"

/* Adds a quoted string. `text` must be valid UTF-8. */
void json_add_string(struct buf *out, struct slice text);

/* Adds a string, or {"base64":"..."} if the bytes are binary. Nothing is trimmed. */
void json_add_bytes(struct buf *out, struct slice bytes);

/* Adds "FAMILY:QUALIFIER", spelled as escape_column_label() does. */
void json_add_column(struct buf *out, struct slice family, struct slice qualifier);
