/*
 * Lets a rare change wait for the writes that began before it, without ever holding up a write.
 *
 * A write enters, and only then reads the state that tells it what to do. Whoever changes that
 * state drains the gate afterwards: from then on, no write acts on the old state. Zeroed is ready.
 */
#pragma once

#include <stdatomic.h>

struct gate {
    atomic_uint phase;
    atomic_uint inside[2];
    atomic_bool draining;
};

/* Returns the ticket to leave with. */
static inline unsigned gate_enter(struct gate *gate)
{
    unsigned ticket = atomic_load(&gate->phase) % 2;

    atomic_fetch_add(&gate->inside[ticket], 1);
    return ticket;
}

static inline void gate_leave(struct gate *gate, unsigned ticket)
{
    atomic_fetch_sub(&gate->inside[ticket], 1);
}

/* Returns once all who had entered have left. Hold nothing that they may wait for. */
void gate_drain(struct gate *gate);
