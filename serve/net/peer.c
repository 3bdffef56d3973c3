#include "serve/net/peer.h"

#include <sched.h>
#include <sys/socket.h>

#include "engine/base/mem.h"
#include "engine/base/task.h"

enum {
    POLL_US = 100,
    POLL_WASTE_SHARE = 32,       /* polls that find nothing get one part in this many of the time */
    POLL_CREDIT_US = 100 * 1000, /* how far back that is averaged */
};

/*
 * A client that has just had its answer often calls again sooner than a sleeping thread could be
 * woken. The kernel tends to wake that client on this CPU, so the loop must yield. On a busy
 * machine a yield takes long, which counts as waste too. Returns what recv() did, or else -1.
 */
static ssize_t poll_briefly(struct peer *peer, void *to, size_t room)
{
    int64_t started_us = steady_now_us();
    int64_t spent_us = 0;

    if (started_us < peer->polls_from_us)
        return -1;
    for (; spent_us < POLL_US; spent_us = steady_now_us() - started_us) {
        ssize_t got = recv(peer->fd, to, room, MSG_DONTWAIT);

        if (got >= 0 || errno != EAGAIN)
            return got;
        sched_yield();
    }
    peer->polls_from_us =
        MAX(peer->polls_from_us, started_us - POLL_CREDIT_US) + spent_us * POLL_WASTE_SHARE;
    return -1;
}

static ssize_t receive(struct peer *peer, void *to, size_t room)
{
    ssize_t got = poll_briefly(peer, to, room);

    while (got < 0 && (got = recv(peer->fd, to, room, 0)) < 0 && errno == EINTR)
        continue;
    if (got < 0)
        return fail_errno("cannot read from a client");
    return got ? got : fail(ECONNRESET, "the client closed its connection");
}

int peer_read(struct peer *peer, void *to, size_t len)
{
    char *next = to;

    for (;;) {
        size_t buffered = MIN(len, peer->end - peer->start);

        next = slice_copy(next, slice_of(peer->input + peer->start, buffered));
        peer->start += buffered;
        len -= buffered;
        if (len == 0)
            return 0;

        bool is_direct = len >= sizeof(peer->input);
        ssize_t got =
            is_direct ? receive(peer, next, len) : receive(peer, peer->input, sizeof(peer->input));
        if (got < 0)
            return (int)got;
        if (is_direct) {
            next += got;
            len -= (size_t)got;
        } else {
            peer->start = 0;
            peer->end = (size_t)got;
        }
    }
}

int peer_read_u32(struct peer *peer, uint32_t *value)
{
    uint32_t big_endian = 0;
    int rc = peer_read(peer, &big_endian, sizeof(big_endian));

    *value = be32toh(big_endian);
    return rc;
}

int peer_skip(struct peer *peer, size_t len)
{
    char unwanted[PEER_BUFFER_BYTES];
    int rc = 0;

    for (size_t step; rc == 0 && (step = MIN(len, sizeof(unwanted))); len -= step)
        rc = peer_read(peer, unwanted, step);
    return rc;
}

int peer_read_frame(struct peer *peer, size_t len, struct buf *frame)
{
    buf_clear(frame);
    if (!buf_reserve(frame, len))
        return buf_status(frame);
    frame->len = len;
    return peer_read(peer, frame->data, len);
}

int peer_write(struct peer *peer, struct slice head, struct slice tail)
{
    while (head.len + tail.len) {
        struct iovec parts[] = {{(void *)head.data, head.len}, {(void *)tail.data, tail.len}};
        struct msghdr message = {.msg_iov = parts, .msg_iovlen = ARRAY_SIZE(parts)};
        ssize_t sent = sendmsg(peer->fd, &message, MSG_NOSIGNAL);

        if (sent < 0 && errno == EINTR)
            continue;
        if (sent < 0)
            return fail_errno("cannot write to a client");

        size_t of_head = MIN((size_t)sent, head.len);
        head = slice_tail(head, of_head);
        tail = slice_tail(tail, (size_t)sent - of_head);
    }
    return 0;
}

void peer_hang_up(struct peer *peer)
{
    shutdown(peer->fd, SHUT_RDWR);
}
