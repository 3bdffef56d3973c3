#include "engine/layers/gate.h"

#include <unistd.h>

#include "engine/base/task.h"

static void pause_briefly(void)
{
    task_will_block();
    usleep(200);
}

void gate_drain(struct gate *gate)
{
    while (atomic_exchange(&gate->draining, true))
        pause_briefly();
    /* Both sides, since a ticket may be from any earlier phase. Newcomers go to the other side. */
    for (int round = 0; round < 2; round++) {
        unsigned closed = atomic_fetch_add(&gate->phase, 1) % 2;

        while (atomic_load(&gate->inside[closed]))
            pause_briefly();
    }
    atomic_store(&gate->draining, false);
}
