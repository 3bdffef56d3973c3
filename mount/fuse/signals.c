/*
 * Which interrupts to honour.
 *
 * The kernel sends one for any signal that the caller handles, and never restarts a request that
 * ends in EINTR. A shell handles SIGCHLD, so a background job that ended would fail its `echo`.
 */
#include <signal.h>
#include <stdio.h>

#include "mount/fuse/session.h"

static uint64_t signal_bit(int number)
{
    return UINT64_C(1) << (number - 1);
}

bool signals_are_only_news(pid_t thread)
{
    uint64_t news = signal_bit(SIGCHLD) | signal_bit(SIGWINCH) | signal_bit(SIGURG) |
                    signal_bit(SIGCONT) | signal_bit(SIGPROF) | signal_bit(SIGVTALRM);
    uint64_t pending = 0;
    uint64_t blocked = 0;
    char text[128];

    snprintf(text, sizeof(text), "/proc/%d/status", (int)thread);

    FILE *status = fopen(text, "re");
    if (!status)
        return false;
    while (fgets(text, sizeof(text), status)) {
        struct slice mask = slice_str(text);
        struct slice key;

        slice_cut(&mask, ':', &key);
        if (slice_is(key, "SigPnd") || slice_is(key, "ShdPnd"))
            pending |= strtoull(mask.data, NULL, 16);
        else if (slice_is(key, "SigBlk"))
            blocked = strtoull(mask.data, NULL, 16);
    }
    fclose(status);
    pending &= ~blocked;
    return pending && !(pending & ~news);
}
