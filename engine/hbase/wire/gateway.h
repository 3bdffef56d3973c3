/*
 * Calls to a Thrift2 gateway, over a pool of connections.
 *
 * No state lives in a connection or in the gateway, so any call can take any connection, and a
 * gateway that restarts costs only the wait. The timeout bounds a call with all its retries.
 */
#pragma once

#include "engine/hbase/wire/message.h"

struct gateway;

/* Fails at once, with the likely cause, unless a usable gateway answers at HOST:PORT. */
int gateway_open(struct slice address, int64_t timeout_ms, struct gateway **gateway);
void gateway_close(struct gateway *gateway);

enum call_effect {
    CALL_READS,      /* sent again if its reply is lost, and can be interrupted */
    CALL_IDEMPOTENT, /* sent again if its reply is lost */
    CALL_ONCE,       /* a lost reply is EIO, since nobody knows whether it ran */
};

/* Zeroed is ready to begin. One can be begun again, which ends the life of its last result. */
struct call {
    const char *method;
    enum call_effect effect;
    struct buf request;
    struct buf reply;
    struct decoder result;
};

/* Returns where to write the arguments. */
struct buf *call_begin(struct call *call, const char *method, enum call_effect effect);

/* `expected` is FIELD(0, TYPE) of the result, or 0 if there is none. EREFUSED: HBase said no. */
int call_run(struct call *call, struct gateway *gateway, uint32_t expected);
void call_release(struct call *call);

/* Runs a call that has no result, and releases it. */
int call_finish(struct call *call, struct gateway *gateway);
