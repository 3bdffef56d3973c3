/*
 * Enough of ZooKeeper's protocol for a client to read HBase's nodes. Clients watch only those that
 * never change, so a watch never fires and a session has no state.
 */
#include "serve/discovery.h"
#include "serve/net/big_endian.h"
#include "serve/znodes.h"

enum zk_operation {
    ZK_CLOSE = -11,
    ZK_EXISTS = 3,
    ZK_GET_DATA = 4,
    ZK_GET_CHILDREN = 8,
    ZK_PING = 11,
    ZK_GET_CHILDREN_AND_STAT = 12,
    ZK_AUTHENTICATE = 100,
    ZK_SET_WATCHES = 101,
};

enum zk_status {
    ZK_OK = 0,
    ZK_SYSTEM_ERROR = -1,
    ZK_UNIMPLEMENTED = -6,
    ZK_NO_NODE = -101,
    ZK_NOT_ALLOWED = -102,
};

enum {
    PASSWORD_BYTES = 16,
    SESSION_TIMEOUT_MIN_MS = 4000,
    SESSION_TIMEOUT_MAX_MS = 90000,
    ARE_YOU_OK = 'r' << 24 | 'u' << 16 | 'o' << 8 | 'k', /* a health check, in place of a length */
};

struct zk_session {
    struct peer *peer;
    const struct hbase_server *server;
    struct host_port address;
    struct buf request, reply;
};

static void add_sized(struct buf *out, struct slice bytes)
{
    buf_add_big_endian(out, bytes.len, 4);
    buf_add_slice(out, bytes);
}

static void add_children(struct buf *out, const struct znode *node)
{
    struct slice names = buf_slice(&node->children);

    buf_add_big_endian(out, node->child_count, 4);
    for (size_t i = 0; i < node->child_count; i++) {
        struct slice name;

        slice_cut(&names, '/', &name);
        add_sized(out, name);
    }
}

static void add_stat(struct zk_session *session, const struct znode *node)
{
    static const char zeroes[20];
    struct buf *out = &session->reply;

    buf_add(out, zeroes, 16); /* the transactions that created and changed it */
    buf_add_big_endian(out, (uint64_t)session->server->start_ms, 8);
    buf_add_big_endian(out, (uint64_t)session->server->start_ms, 8);
    buf_add(out, zeroes, 20); /* three versions, and the session that owns it */
    buf_add_big_endian(out, node->data.len, 4);
    buf_add_big_endian(out, node->child_count, 4);
    buf_add(out, zeroes, 8); /* the transaction that changed its children */
}

static void add_node(struct zk_session *session, int32_t operation, const struct znode *node)
{
    if (operation == ZK_GET_DATA)
        add_sized(&session->reply, buf_slice(&node->data));
    if (operation == ZK_GET_CHILDREN || operation == ZK_GET_CHILDREN_AND_STAT)
        add_children(&session->reply, node);
    if (operation != ZK_GET_CHILDREN)
        add_stat(session, node);
}

static enum zk_status read_node(struct zk_session *session, int32_t operation, struct slice path)
{
    struct znode node = {session->server, &session->address, session->peer};
    int rc = znode_read(&node, path);

    if (rc == 0)
        add_node(session, operation, &node);
    znode_release(&node);
    if (rc == -ENOENT)
        return ZK_NO_NODE;
    if (rc == -EACCES)
        return ZK_NOT_ALLOWED;
    return rc < 0 ? ZK_SYSTEM_ERROR : ZK_OK;
}

static enum zk_status perform(struct zk_session *session, int32_t operation, struct decoder *in)
{
    switch (operation) {
    case ZK_EXISTS:
    case ZK_GET_DATA:
    case ZK_GET_CHILDREN:
    case ZK_GET_CHILDREN_AND_STAT:
        return read_node(session, operation, decode_bytes(in, decode_big_endian(in, 4)));
    case ZK_CLOSE:
    case ZK_PING:
    case ZK_AUTHENTICATE:
    case ZK_SET_WATCHES:
        return ZK_OK;
    default:
        return ZK_UNIMPLEMENTED;
    }
}

/* These three return whether the session goes on. */

static bool receive_request(struct zk_session *session)
{
    uint32_t len;

    buf_clear(&session->reply);
    if (peer_read_u32(session->peer, &len) < 0)
        return false;
    if (len == ARE_YOU_OK)
        peer_write(session->peer, SLICE("imok"), SLICE(""));
    return len <= ZOOKEEPER_REQUEST_MAX &&
           peer_read_frame(session->peer, len, &session->request) == 0;
}

static bool send_reply(struct zk_session *session, struct slice header)
{
    char head[4 + 16];
    char *end = slice_copy(store_big_endian(head, header.len + session->reply.len, 4), header);

    return !session->reply.failed && peer_write(session->peer, slice_of(head, (size_t)(end - head)),
                                                buf_slice(&session->reply)) == 0;
}

static bool answer_request(struct zk_session *session)
{
    struct decoder in = {buf_slice(&session->request)};
    uint64_t request_id = decode_big_endian(&in, 4);
    int32_t operation = (int32_t)decode_big_endian(&in, 4);
    enum zk_status status = perform(session, operation, &in);
    char header[16] = {0}; /* with the latest transaction in the middle */

    store_big_endian(header, request_id, 4);
    store_big_endian(header + 12, (uint32_t)status, 4);
    return !in.failed && send_reply(session, slice_of(header, sizeof(header))) &&
           operation != ZK_CLOSE;
}

/* A client that reconnects keeps its session. */
static bool answer_handshake(struct zk_session *session)
{
    static const char password[PASSWORD_BYTES];
    struct decoder in = {buf_slice(&session->request)};

    decode_bytes(&in, 4 + 8); /* the protocol's version, and the last transaction that it saw */
    uint64_t timeout_ms = decode_big_endian(&in, 4);
    uint64_t id = decode_big_endian(&in, 8);
    decode_bytes(&in, decode_big_endian(&in, 4));

    timeout_ms = MIN(MAX(timeout_ms, SESSION_TIMEOUT_MIN_MS), SESSION_TIMEOUT_MAX_MS);
    buf_add_big_endian(&session->reply, 0, 4);
    buf_add_big_endian(&session->reply, timeout_ms, 4);
    buf_add_big_endian(&session->reply, id ? id : (uint64_t)session->server->start_ms, 8);
    add_sized(&session->reply, slice_of(password, sizeof(password)));
    if (in.rest.len)
        buf_add_byte(&session->reply, false); /* newer clients ask whether it is read-only */
    return !in.failed && send_reply(session, SLICE(""));
}

void zookeeper_serve_peer(struct peer *peer, void *server)
{
    struct zk_session session = {peer, server, server_address_for(server, &peer->dialled)};
    bool goes_on = receive_request(&session) && answer_handshake(&session);

    while (goes_on)
        goes_on = receive_request(&session) && answer_request(&session);
    buf_release(&session.request);
    buf_release(&session.reply);
}
