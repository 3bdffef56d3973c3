/* One call from a client, and the tables of methods that answer calls. */
#pragma once

#include "engine/session/session.h"
#include "serve/net/address.h"
#include "serve/proto/common.pb-c.h"
#include "serve/rpc/exception.h"

/* What all calls share. To its clients it is the master and the only region server. */
struct hbase_server {
    struct session *session;
    const struct rpc_service *const *services; /* ends with NULL */
    char cluster_id[37];
    int64_t start_ms;
    uint16_t port;
    struct host_port advertised; /* an empty host, or port 0, stands for what the client dialled */
    int64_t lease_ms;

    pthread_mutex_t names_lock; /* to add or remove a table, namespace or snapshot */
    atomic_bool is_balancer_off;

    _Atomic int64_t request_bytes; /* of the large requests in memory */
    struct scanners *scanners;
    struct row_writers *row_writers;
};

#define HBASE_RELEASE(major, minor) ((major)*1000 + (minor))

/* It runs in a task with the client's credentials. */
struct rpc_call {
    struct hbase_server *server;
    struct session *session;
    const struct host_port *address; /* where this client can reach the server */
    int64_t timeout_ms;              /* how long the client will wait, or 0 */
    struct arena arena;              /* holds the request and the response */

    int client_release;     /* an HBASE_RELEASE(), or 0 if the client gave none */
    bool uses_cell_blocks;  /* else cells travel inside the messages */
    bool shows_ttls;        /* its codec carries tags */
    struct slice parameter; /* the request, encoded */
    struct slice cells_in;  /* what is still unread of its cell block */
    struct buf cells_out;

    /* A method may set this to go on working once its reply has been sent. */
    void (*after_reply)(struct rpc_call *call, uint64_t arg);
    uint64_t after_reply_arg;
};

struct rpc_method {
    const char *name;
    const ProtobufCMessageDescriptor *request, *response;

    /* Fills in the response, which starts empty. A failure reaches the client as an exception. */
    int (*run)(struct rpc_call *call, const void *request, void *response);
};

/* RPC_METHOD("Get", get_request, get_response, run_get), for the messages GetRequest and so on. */
#define RPC_METHOD(name, request, response, run)                                                   \
    {                                                                                              \
        name, &pb__##request##__descriptor, &pb__##response##__descriptor, run                     \
    }

struct rpc_service {
    const char *name;
    const struct rpc_method *methods; /* ends with one that has no name */
};

/* Messages. All that these return lies in the arena, and NULL means that memory ran out. */

#define PB_NEW(arena, name) pb_new(arena, &pb__##name##__descriptor)
void *pb_new(struct arena *arena, const ProtobufCMessageDescriptor *type);

/* For a repeated field: an array of pointers to `count` empty messages. */
#define PB_NEW_ARRAY(arena, name, count) pb_new_array(arena, &pb__##name##__descriptor, count)
void *pb_new_array(struct arena *arena, const ProtobufCMessageDescriptor *type, size_t count);

/* NULL, with a reason, also if the bytes are malformed or would take undue memory. */
void *pb_decode(struct arena *arena, const ProtobufCMessageDescriptor *type, struct slice bytes);
void pb_encode(const void *message, struct buf *out);

/* Sets an optional number, flag or bytes. */
#define PB_SET(message, field, value) ((message)->has_##field = true, (message)->field = (value))

static inline struct slice pb_slice(ProtobufCBinaryData bytes)
{
    return slice_of(bytes.data, bytes.len);
}

/* Borrows the bytes. */
static inline ProtobufCBinaryData pb_bytes(struct slice bytes)
{
    return (ProtobufCBinaryData){bytes.len, (uint8_t *)(bytes.data ? bytes.data : "")};
}

/* The value of an attribute of a scan or mutation, or nothing. */
struct slice pb_attribute(Pb__NamedBytes *const *attributes, size_t count, const char *name);

/* The server as a client knows it. Both borrow `address`. */
Pb__ServerName server_name_at(const struct hbase_server *server, const struct host_port *address);
Pb__ServerName *call_server_name(struct rpc_call *call);

/* Where a client that dialled one of the server's ports should send its calls. */
struct host_port server_address_for(const struct hbase_server *server,
                                    const struct host_port *dialled);
