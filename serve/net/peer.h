/* One client's connection. One thread at a time may read, and one may write. */
#pragma once

#include "serve/net/address.h"
#include "serve/net/user.h"

enum {
    PEER_BUFFER_BYTES = 16384
};

struct peer {
    int fd;
    struct unix_user user;
    struct error refusal;     /* if set, the client is told this and gets no service */
    struct host_port dialled; /* our end */

    int64_t polls_from_us; /* until then, reads go straight to sleep */
    size_t start, end;     /* of the unread bytes in `input` */
    char input[PEER_BUFFER_BYTES];
};

/* Each fails once the connection has ended, or has made no progress for the idle time. */
int peer_read(struct peer *peer, void *to, size_t len);
int peer_read_u32(struct peer *peer, uint32_t *value);
int peer_skip(struct peer *peer, size_t len);

/* Replaces the content of `frame`. */
int peer_read_frame(struct peer *peer, size_t len, struct buf *frame);

int peer_write(struct peer *peer, struct slice head, struct slice tail);

/* Makes every read and write fail, now and from now on. Safe from any thread. */
void peer_hang_up(struct peer *peer);
