/*
 * Makes well-formed requests from any bytes. A fuzzer that edits an encoded message nearly always
 * breaks one of the nested lengths, and so seldom gets past the decoder.
 */
#pragma once

#include "engine/base/coding.h"
#include "serve/rpc/call.h"

/* Adds a message of that type, whose fields the next bytes of `choices` decide. */
void add_chosen_message(const struct hbase_server *server, struct decoder *choices,
                        const ProtobufCMessageDescriptor *type, struct buf *out);
