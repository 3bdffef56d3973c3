/* A change as text. Each function adds whole lines. */
#pragma once

#include "engine/layers/feed/feed.h"

/* In the syntax of .batch, with nothing lost. */
void change_format_batch(struct buf *out, const struct change *change);

void change_format_json(struct buf *out, const struct change *change);
