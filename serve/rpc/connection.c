/*
 * A client sends the calls of all its threads down one connection. As in the mount, the thread that
 * reads a call also runs it, and hands the reading to another thread only if the call will be slow.
 * Connections share no threads, so a client that stops reading or writing delays only itself.
 */
#include "serve/rpc/connection.h"

#include "engine/base/units.h"
#include "serve/proto/registry.pb-c.h"
#include "serve/proto/rpc.pb-c.h"
#include "serve/rpc/dispatch.h"

#define KEY_VALUE_CODEC "org.apache.hadoop.hbase.codec.KeyValueCodec"
#define SMALL_REQUEST_BYTES (64 * KIB) /* these are always let in */
#define KEPT_BUFFER_BYTES (4 * MIB)
#define PING UINT32_MAX /* in place of a length */

struct rpc_worker {
    struct rpc_connection *connection;
    pthread_t thread;
    struct task task;
    bool is_reader;
    struct rpc_call call;
    struct buf frame, reply;
};

struct rpc_connection {
    struct peer *peer;
    struct hbase_server *server;
    struct host_port address;
    const struct rpc_service *service;
    int client_release;
    bool uses_cell_blocks, shows_ttls;
    pthread_mutex_t write_lock;

    pthread_mutex_t lock; /* guards the rest */
    pthread_cond_t needs_reader;
    bool has_reader, has_ended;
    size_t idle_count, worker_count;
    struct rpc_worker workers[CALLS_PER_CONNECTION_MAX]; /* the first is the connection's thread */
};

static int send_reply(struct rpc_worker *worker)
{
    struct rpc_connection *connection = worker->connection;

    pthread_mutex_lock(&connection->write_lock);
    int rc =
        peer_write(connection->peer, buf_slice(&worker->reply), buf_slice(&worker->call.cells_out));
    pthread_mutex_unlock(&connection->write_lock);
    return rc;
}

/* The greeting. */

static int send_cluster_id(struct rpc_worker *worker)
{
    Pb__ClusterId response = PB__CLUSTER_ID__INIT;

    response.id = worker->connection->server->cluster_id;

    int rc = rpc_reply(&worker->call, NO_CALL_ID, 0, &response, &worker->reply);
    return rc < 0 ? rc : send_reply(worker);
}

static int read_preamble(struct rpc_worker *worker)
{
    char bytes[6];
    struct slice preamble = slice_of(bytes, sizeof(bytes));
    int rc = peer_read(worker->connection->peer, bytes, sizeof(bytes));

    if (rc == 0 && slice_is(preamble, "Regist")) {
        rc = send_cluster_id(worker);
        if (rc == 0)
            rc = peer_read(worker->connection->peer, bytes, sizeof(bytes));
    }
    if (rc < 0 || slice_equal(preamble, SLICE("HBas\0P")))
        return rc;
    if (slice_starts_with(preamble, SLICE("HBas\0")) || slice_is(preamble, "Securi"))
        return fail(E_FATAL_CONNECTION, "rowfs does not support SASL; set "
                                        "hbase.security.authentication to simple");
    return fail(E_FATAL_CONNECTION, "this port speaks version 0 of HBase's RPC, without TLS");
}

/* From a version such as 2.1.0-cdh6.3.2. */
static int release_of(const Pb__ConnectionHeader__Version *version)
{
    struct slice rest = slice_str(version ? version->text : NULL);
    int64_t numbers[2];

    for (size_t i = 0; i < ARRAY_SIZE(numbers); i++) {
        struct slice digits;

        slice_cut(&rest, '.', &digits);
        if (!parse_count(digits, &numbers[i]) || numbers[i] > 999)
            return 0;
    }
    return (int)HBASE_RELEASE(numbers[0], numbers[1]);
}

static int accept_header(struct rpc_connection *connection, const Pb__ConnectionHeader *header)
{
    const char *name = header->service ? header->service : "";

    if (header->compressor)
        return fail(E_FATAL_CONNECTION,
                    "rowfs does not support %.100s; unset hbase.client.rpc.compressor",
                    header->compressor);
    if (header->codec && strcmp(header->codec, KEY_VALUE_CODEC) != 0 &&
        strcmp(header->codec, KEY_VALUE_CODEC "WithTags") != 0)
        return fail(E_FATAL_CONNECTION,
                    "rowfs does not support %.100s; unset hbase.client.rpc.codec", header->codec);
    connection->client_release = release_of(header->version);
    connection->uses_cell_blocks = header->codec != NULL;
    connection->shows_ttls = header->codec && strcmp(header->codec, KEY_VALUE_CODEC) != 0;

    for (const struct rpc_service *const *each = connection->server->services; *each; each++) {
        if (strcmp((*each)->name, name) == 0) {
            connection->service = *each;
            return 0;
        }
    }
    return fail(E_FATAL_CONNECTION, "rowfs does not support the service '%.100s'", name);
}

static int read_header(struct rpc_worker *worker)
{
    struct peer *peer = worker->connection->peer;
    uint32_t len;
    int rc = peer_read_u32(peer, &len);

    if (rc == 0 && len > SMALL_REQUEST_BYTES)
        return fail(E_FATAL_CONNECTION, "a connection's header holds at most 64 KiB");
    if (rc == 0)
        rc = peer_read_frame(peer, len, &worker->frame);
    if (rc < 0)
        return rc;

    const Pb__ConnectionHeader *header = pb_decode(
        &worker->call.arena, &pb__connection_header__descriptor, buf_slice(&worker->frame));
    return header ? accept_header(worker->connection, header) : -E_FATAL_CONNECTION;
}

static int greet(struct rpc_worker *worker)
{
    int rc = read_preamble(worker);

    if (rc == 0)
        rc = read_header(worker);
    if (rc == -E_FATAL_CONNECTION &&
        rpc_reply(&worker->call, NO_CALL_ID, rc, NULL, &worker->reply) == 0 &&
        send_reply(worker) == 0) {
        /* Closing with unread input would reset the connection, and could lose the reason. */
        shutdown(worker->connection->peer->fd, SHUT_WR);
        peer_skip(worker->connection->peer, SMALL_REQUEST_BYTES);
    }
    return rc;
}

/* Calls. */

static void hand_over_reading(struct task *task);

static int run_call(struct rpc_worker *worker)
{
    struct rpc_connection *connection = worker->connection;

    worker->task.on_block = hand_over_reading;
    worker->task.must_finish = false;
    worker->call.after_reply = NULL;
    task_enter(&worker->task);
    int rc =
        rpc_dispatch(&worker->call, connection->service, buf_slice(&worker->frame), &worker->reply);
    if (rc == 0)
        rc = send_reply(worker);
    if (rc == 0 && worker->call.after_reply)
        worker->call.after_reply(&worker->call, worker->call.after_reply_arg);
    task_enter(NULL);
    heat_sampler_touch(&connection->server->session->heat);
    return rc;
}

static void uncount(struct rpc_worker *worker, int64_t *counted)
{
    if (*counted)
        worker->connection->server->request_bytes -= *counted;
    *counted = 0;
}

/* Counts a large request as its bytes arrive, so that announcing one keeps nobody else out. */
static int read_large_request(struct rpc_worker *worker, size_t len, int64_t *counted)
{
    struct rpc_connection *connection = worker->connection;
    struct buf *frame = &worker->frame;

    while (frame->len < len) {
        size_t step = MIN(len - frame->len, (size_t)SMALL_REQUEST_BYTES);

        *counted += (int64_t)step;
        if (atomic_fetch_add(&connection->server->request_bytes, (int64_t)step) >=
            ALL_REQUEST_BYTES_MAX) {
            uncount(worker, counted); /* at once, or all the others would be refused too */
            return fail(E_CALL_QUEUE_TOO_BIG, "1 GiB of requests are already in progress");
        }
        if (!buf_reserve(frame, step))
            return buf_status(frame);

        int rc = peer_read(connection->peer, frame->data + frame->len, step);
        if (rc < 0)
            return rc;
        frame->len += step;
    }
    return 0;
}

static int answer_call(struct rpc_worker *worker, size_t len, int64_t *counted)
{
    struct peer *peer = worker->connection->peer;
    int rc = peer_read_frame(peer, MIN(len, (size_t)SMALL_REQUEST_BYTES), &worker->frame);

    if (rc < 0)
        return rc;
    if (peer->refusal.code)
        rc = error_raise(&peer->refusal);
    else if (len > REQUEST_BYTES_MAX)
        rc =
            fail(E_REQUEST_TOO_BIG, "a request holds at most 256 MiB, and this has %zu bytes", len);
    else if ((rc = read_large_request(worker, len, counted)) == 0)
        return run_call(worker);
    else if (rc != -E_CALL_QUEUE_TOO_BIG)
        return rc;

    size_t unread = len - worker->frame.len;
    rc = rpc_refuse(&worker->call, buf_slice(&worker->frame), rc, &worker->reply);
    buf_release(&worker->frame);
    if (rc == 0)
        rc = send_reply(worker);
    return rc < 0 ? rc : peer_skip(peer, unread);
}

static void recycle(struct buf *buf)
{
    if (buf->capacity > KEPT_BUFFER_BYTES)
        buf_release(buf);
    buf_clear(buf);
}

static int serve_call(struct rpc_worker *worker)
{
    struct rpc_connection *connection = worker->connection;
    int64_t counted = 0;
    uint32_t len;
    int rc = peer_read_u32(connection->peer, &len);

    if (rc < 0 || len == PING)
        return rc;
    worker->call.client_release = connection->client_release;
    worker->call.uses_cell_blocks = connection->uses_cell_blocks;
    worker->call.shows_ttls = connection->shows_ttls;
    rc = answer_call(worker, len, &counted);
    recycle(&worker->frame);
    recycle(&worker->reply);
    recycle(&worker->call.cells_out);
    if (worker->call.arena.bytes > KEPT_BUFFER_BYTES)
        arena_release(&worker->call.arena);
    arena_clear(&worker->call.arena);
    uncount(worker, &counted);
    return rc;
}

/* Threads. */

static void init_worker(struct rpc_worker *worker, struct rpc_connection *connection)
{
    const struct unix_user *user = &connection->peer->user;

    *worker = (struct rpc_worker){
        .connection = connection,
        .task = {user->uid, user->gid, .groups = user->groups, .group_count = user->group_count},
        .call = {connection->server, connection->server->session, &connection->address},
    };
}

static void release_worker(struct rpc_worker *worker)
{
    buf_release(&worker->frame);
    buf_release(&worker->reply);
    buf_release(&worker->call.cells_out);
    arena_release(&worker->call.arena);
}

/* False once the connection has ended. */
static bool become_reader(struct rpc_worker *worker)
{
    struct rpc_connection *connection = worker->connection;

    pthread_mutex_lock(&connection->lock);
    connection->idle_count++;
    while (connection->has_reader && !connection->has_ended)
        pthread_cond_wait(&connection->needs_reader, &connection->lock);
    connection->idle_count--;
    connection->has_reader = true;
    worker->is_reader = !connection->has_ended;
    pthread_mutex_unlock(&connection->lock);
    return worker->is_reader;
}

/* Nobody waits any more for the calls that are running. */
static void end_connection(struct rpc_connection *connection)
{
    peer_hang_up(connection->peer);
    pthread_mutex_lock(&connection->lock);
    connection->has_ended = true;
    for (size_t i = 0; i < connection->worker_count; i++)
        connection->workers[i].task.signalled = true;
    pthread_cond_broadcast(&connection->needs_reader);
    pthread_mutex_unlock(&connection->lock);
}

static void *work(void *arg)
{
    struct rpc_worker *worker = arg;

    while (worker->is_reader || become_reader(worker)) {
        if (serve_call(worker) < 0) {
            end_connection(worker->connection);
            break;
        }
    }
    return NULL;
}

/* If no other thread can be had, this one reads again when its call is done. */
static void hand_over_reading(struct task *task)
{
    struct rpc_worker *worker = container_of(task, struct rpc_worker, task);
    struct rpc_connection *connection = worker->connection;

    if (!worker->is_reader)
        return;
    pthread_mutex_lock(&connection->lock);
    worker->is_reader = connection->has_reader = false;
    if (connection->idle_count) {
        pthread_cond_signal(&connection->needs_reader);
    } else if (connection->worker_count < CALLS_PER_CONNECTION_MAX && !connection->has_ended) {
        struct rpc_worker *added = &connection->workers[connection->worker_count];

        init_worker(added, connection);
        if (thread_start(&added->thread, "client", work, added) == 0)
            connection->worker_count++;
    }
    pthread_mutex_unlock(&connection->lock);
}

void rpc_serve_peer(struct peer *peer, void *server)
{
    struct rpc_connection connection = {
        .peer = peer,
        .server = server,
        .address = server_address_for(server, &peer->dialled),
        .write_lock = PTHREAD_MUTEX_INITIALIZER,
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .needs_reader = PTHREAD_COND_INITIALIZER,
        .worker_count = 1,
    };

    init_worker(&connection.workers[0], &connection);
    if (greet(&connection.workers[0]) == 0)
        work(&connection.workers[0]);

    /* The connection has ended, so no worker is added. */
    for (size_t i = 0; i < connection.worker_count; i++) {
        if (i > 0)
            pthread_join(connection.workers[i].thread, NULL);
        release_worker(&connection.workers[i]);
    }
}
