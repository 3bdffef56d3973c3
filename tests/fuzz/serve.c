/* What clients send to `rowfs serve`: calls, whole connections, and ZooKeeper's requests. */
#include "tests/fuzz/target.h"

#include <sys/socket.h>

#include "serve/admin/admin.h"
#include "serve/data/client.h"
#include "serve/discovery.h"
#include "serve/net/big_endian.h"
#include "serve/proto/rpc.pb-c.h"
#include "serve/rpc/cell_block.h"
#include "serve/rpc/connection.h"
#include "serve/rpc/dispatch.h"
#include "tests/fuzz/messages.h"

static const struct host_port address = {"127.0.0.1", 16000};

/* The table t has the families a and b, and a few versions in each of two regions. */
static void fill(struct store *store)
{
    struct schema *draft = schema_new();
    struct batch batch = {0};
    uint64_t table;

    assert_non_null(draft);
    assert_ok(schema_set_name(draft, SLICE("t")));
    assert_ok(schema_apply(draft, SLICE("a:versions=3\nb:versions=1\nsplits=keys:w\n")));
    assert_ok(store_create(store, draft, &table));
    for (int i = 0; i < 24; i++)
        assert_ok(batch_add(&batch, &(struct mutation){MUTATION_PUT,
                                                       table,
                                                       {&"abrx"[i % 4], 1},
                                                       {&"aab"[i % 3], 1},
                                                       {&"qx"[i / 12], 1},
                                                       SLICE("12345678"),
                                                       i}));
    assert_ok(store_write(store, &batch));
    batch_release(&batch);
    schema_unref(draft);
}

static struct hbase_server server_of(struct session *session,
                                     const struct rpc_service *const *services)
{
    return (struct hbase_server){session,      services,     "fuzzed",
                                 SIM_EPOCH_MS, address.port, .lease_ms = 3600000};
}

/* A reply must state its own length, and start with a header. Fails if that has an exception. */
static int check_reply(struct rpc_call *call, struct slice reply)
{
    struct decoder in = {reply};
    uint64_t len = decode_big_endian(&in, 4);

    assert_int_equal(len, in.rest.len + call->cells_out.len);

    const Pb__ResponseHeader *header =
        pb_decode(&call->arena, &pb__response_header__descriptor, decode_string(&in));
    assert_non_null(header);
    for (struct slice cells = buf_slice(&call->cells_out); cells.len;)
        assert_ok(cell_block_take(&cells, &(struct wire_cell){0}));
    return header->exception ? fail(EINVAL, "%s", header->exception->text) : 0;
}

/* Takes the next call's frame off the input. */
typedef void frame_taker(const struct hbase_server *server, const struct rpc_service *service,
                         struct decoder *in, struct buf *frame);

/* It follows two bytes of length. */
static void take_frame_as_it_is(const struct hbase_server *server,
                                const struct rpc_service *service, struct decoder *in,
                                struct buf *frame)
{
    size_t len = decode_big_endian(in, 2);

    (void)server;
    (void)service;
    buf_add_slice(frame, decode_bytes(in, MIN(len, in->rest.len)));
}

static void add_delimited(struct buf *frame, struct buf *message)
{
    buf_add_varint(frame, message->len);
    buf_add_slice(frame, buf_slice(message));
    buf_release(message);
}

/* A byte chooses the method, and the next ones its request. */
static void take_chosen_frame(const struct hbase_server *server, const struct rpc_service *service,
                              struct decoder *in, struct buf *frame)
{
    const struct rpc_method *method = service->methods;
    Pb__RequestHeader header = PB__REQUEST_HEADER__INIT;
    struct buf message = {0};

    for (uint8_t steps = decode_byte(in); steps; steps--)
        method = method[1].name ? method + 1 : service->methods;
    header.method = (char *)method->name;
    PB_SET(&header, has_parameter, true);
    pb_encode(&header, &message);
    add_delimited(frame, &message);
    add_chosen_message(server, in, method->request, &message);
    add_delimited(frame, &message);
}

/* In memory of just its size, so that AddressSanitizer sees any read past the end. */
static int run_call(struct rpc_call *call, const struct rpc_service *service, struct slice frame)
{
    char *copy = mem_alloc(MAX(frame.len, 1));
    struct buf reply = {0};

    assert_non_null(copy);
    slice_copy(copy, frame);

    int rc = rpc_dispatch(call, service, slice_of(copy, frame.len), &reply);
    if (rc == 0)
        rc = check_reply(call, buf_slice(&reply));
    buf_release(&reply);
    buf_release(&call->cells_out);
    arena_release(&call->arena);
    free(copy);
    return rc;
}

/* Before each call, a byte chooses its service and its codec. */
static int run_frames(struct slice input, frame_taker *take_frame)
{
    static const struct rpc_service *const services[] = {&client_service, &master_service,
                                                         &registry_service, &region_admin_service};
    struct machine machine = {&(struct workload){.has_layers = true}, sim_new(0)};
    struct session session;
    struct hbase_server server = server_of(&session, NULL);
    int rc = 0;

    assert_ok(machine_open(&machine));
    fill(machine.store);
    session_init(&session, machine.store, false);
    assert_ok(client_service_start(&server));
    for (struct decoder in = {input}; in.rest.len && !in.failed;) {
        uint8_t choice = decode_byte(&in);
        const struct rpc_service *service = services[choice / 2 % ARRAY_SIZE(services)];
        struct rpc_call call = {&server,
                                &session,
                                &address,
                                .uses_cell_blocks = choice & 1,
                                .shows_ttls = choice & 8,
                                .client_release = choice & 16 ? 0 : HBASE_RELEASE(2, 6)};
        struct buf frame = {0};

        take_frame(&server, service, &in, &frame);
        rc = run_call(&call, service, buf_slice(&frame));
        buf_release(&frame);
    }
    client_service_stop(&server);
    session_release(&session);
    machine_end(&machine);
    return rc;
}

static int run_calls(struct slice input)
{
    return run_frames(input, take_frame_as_it_is);
}

static int run_messages(struct slice input)
{
    return run_frames(input, take_chosen_frame);
}

/* Nothing changes it, so all inputs share it. */
static struct session *read_only_session(void)
{
    static struct workload workload;
    static struct machine machine;
    static struct session session;

    if (!machine.store) {
        machine = (struct machine){&workload, sim_new(0)};
        assert_ok(machine_open(&machine));
        fill(machine.store);
        session_init(&session, machine.store, true);
        session.heat.touched = true; /* so that no sampler starts */
    }
    return &session;
}

/* Succeeds if a reply has `expected` in it. */
static int converse(void (*serve)(struct peer *, void *), struct slice input, const char *expected)
{
    static const struct rpc_service *const services[] = {&registry_service, NULL};
    struct hbase_server server = server_of(read_only_session(), services);
    struct buf replies = {0};
    int ends[2];

    /* Without blocking, the server gives up when its replies have filled the socket. */
    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends), 0);
    assert_int_equal(write(ends[0], input.data, input.len), input.len);
    shutdown(ends[0], SHUT_WR);
    serve(&(struct peer){ends[1], .dialled = address}, &server);
    close(ends[1]);
    buf_read_fd(&replies, ends[0]);
    close(ends[0]);

    bool is_answered = replies.len && memmem(replies.data, replies.len, expected, strlen(expected));
    buf_release(&replies);
    return is_answered ? 0 : fail(EINVAL, "no reply has %s", expected);
}

static int run_connection(struct slice input)
{
    return converse(rpc_serve_peer, input, address.host);
}

static int run_zookeeper(struct slice input)
{
    return converse(zookeeper_serve_peer, input, address.host);
}

#define GET_ROW_R "\1\0\30\7\32\3Get\40\1\17\12\10\10\1\22\4t,,1\22\3\12\1r"
#define GREETING "HBas\0P\0\0\0\23\22\21ClientMetaService"
#define GET_MASTER "\0\0\0\22\21\32\17GetActiveMaster"
#define FOUR_ZEROES "\0\0\0\0"
#define ZOOKEEPER_HANDSHAKE                                                                        \
    "\0\0\0\35" FOUR_ZEROES FOUR_ZEROES FOUR_ZEROES "\0\0u0" FOUR_ZEROES FOUR_ZEROES FOUR_ZEROES   \
    "\0"

static const struct slice call_examples[] = {EXAMPLE(GET_ROW_R), {0}};
static const struct slice message_examples[] = {EXAMPLE("\1\0"), {0}}; /* a get of the row r */
static const struct slice connection_examples[] = {
    EXAMPLE(GREETING GET_MASTER),
    EXAMPLE("Regist" GREETING "\377\377\377\377" GET_MASTER),
    {0},
};
static const struct slice zookeeper_examples[] = {
    EXAMPLE(ZOOKEEPER_HANDSHAKE "\0\0\0\32\0\0\0\1\0\0\0\4\0\0\0\15/hbase/master\0"),
    EXAMPLE(ZOOKEEPER_HANDSHAKE "\0\0\0\33\0\0\0\1\0\0\0\4\0\0\0\16/hbase/table/t\0"
                                "\0\0\0\26\0\0\0\2\0\0\0\10\0\0\0\11/hbase/rs\0"),
    {0},
};

const struct target rpc_calls_target = {"rpc_calls", run_calls, call_examples};
const struct target rpc_messages_target = {"rpc_messages", run_messages, message_examples};
const struct target rpc_connection_target = {"rpc_connection", run_connection, connection_examples};
const struct target zookeeper_target = {"zookeeper", run_zookeeper, zookeeper_examples};
