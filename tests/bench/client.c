/*
 * client files|batch TABLE put|get KEYS OPERATIONS GENERATION
 * client redis|memcached PORT put|get KEYS OPERATIONS GENERATION
 * client rows KEYS
 *
 * One client, which waits for each answer and checks it. It visits the keys in a scattered order
 * and prints the microseconds per operation. `rows` prints generation 1 for `rowfs import`.
 */
#include <ctype.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include "engine/base/buf.h"
#include "engine/base/mem.h"
#include "tests/bench/program.h"

#define STRIDE 2654435761 /* a prime above any number of keys, so that each is visited in turn */

/* A request and its answer, where K stands for the key and V for the value. */
struct exchange {
    const char *request;
    const char *answer;
};

static const struct protocol {
    const char *name;
    struct exchange put, get;
} protocols[] = {
    {"batch", {"put K/d:v V\n", ""}, {"get K/d:v\n", "K/d:v\tV\n"}},
    {"redis",
     {"*3\r\n$3\r\nSET\r\n$10\r\nK\r\n$100\r\nV\r\n", "+OK\r\n"},
     {"*2\r\n$3\r\nGET\r\n$10\r\nK\r\n", "$100\r\nV\r\n"}},
    {"memcached",
     {"set K 0 0 100\r\nV\r\n", "STORED\r\n"},
     {"get K\r\n", "VALUE K 0 100\r\nV\r\nEND\r\n"}},
};

struct pair {
    char key[24];
    char value[VALUE_BYTES];
};

static struct pair pair_of(int64_t id, int64_t generation)
{
    struct pair pair;

    snprintf(pair.key, sizeof(pair.key), "k%09lld", (long long)id);
    make_value(pair.value, (uint64_t)(generation << 32 | id));
    return pair;
}

/* A K or V inside a word, as in OK or VALUE, is only a letter. */
static struct slice fill_in(const char *text, const struct pair *pair, struct buf *out)
{
    buf_clear(out);
    for (const char *c = text; *c; c++) {
        bool stands_alone = !(c > text && isupper(c[-1])) && !isupper(c[1]);

        if (*c == 'K' && stands_alone)
            buf_add_str(out, pair->key);
        else if (*c == 'V' && stands_alone)
            buf_add(out, pair->value, VALUE_BYTES);
        else
            buf_add_byte(out, *c);
    }
    return buf_slice(out);
}

static void converse(int fd, const struct exchange *exchange, const struct pair *pair)
{
    char space[256];
    char got[256];
    struct buf text = BUF_IN(space);
    struct slice request = fill_in(exchange->request, pair, &text);

    if (write(fd, request.data, request.len) != (ssize_t)request.len)
        err(1, "cannot send a request");

    struct slice answer = fill_in(exchange->answer, pair, &text);
    for (size_t len = 0; len < answer.len;) {
        ssize_t count = read(fd, got + len, sizeof(got) - len);

        len += (size_t)count;
        if (count <= 0 || !slice_starts_with(answer, slice_of(got, len)))
            errx(1, "a wrong answer about %s", pair->key);
    }
}

static int connect_to(int64_t port)
{
    struct sockaddr_in address = {AF_INET, htons((uint16_t)port), {htonl(INADDR_LOOPBACK)}};
    int fd = socket(AF_INET, SOCK_STREAM, 0);

    if (fd < 0 || setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int)) < 0 ||
        connect(fd, (struct sockaddr *)&address, sizeof(address)) < 0)
        err(1, "cannot connect");
    return fd;
}

static int print_rows(int64_t keys)
{
    puts("id\td:v");
    for (int64_t id = 0; id < keys; id++) {
        struct pair pair = pair_of(id, 1);

        printf("%s\t%.*s\n", pair.key, VALUE_BYTES, pair.value);
    }
    return fflush(stdout) != 0;
}

int main(int argc, char **argv)
{
    const struct protocol *protocol = NULL;

    if (argc == 3 && strcmp(argv[1], "rows") == 0)
        return print_rows(number(argv[2]));
    if (argc != 7)
        errx(2,
             "usage: client files|batch|redis|memcached WHERE put|get KEYS OPERATIONS GENERATION");
    for (size_t i = 0; i < ARRAY_SIZE(protocols); i++) {
        if (strcmp(argv[1], protocols[i].name) == 0)
            protocol = &protocols[i];
    }

    bool is_mount = !protocol || protocol == protocols;
    if (is_mount && chdir(argv[2]) < 0)
        err(1, "%s", argv[2]);

    int fd = is_mount ? open(".batch", O_RDWR) : connect_to(number(argv[2]));
    bool putting = strcmp(argv[3], "put") == 0;
    int64_t keys = number(argv[4]);
    int64_t operations = number(argv[5]);
    int64_t generation = number(argv[6]);
    int64_t started_us = steady_now_us();

    for (int64_t i = 0; i < operations; i++) {
        struct pair pair = pair_of(i * STRIDE % keys, generation);
        char path[32];

        snprintf(path, sizeof(path), "%s/d:v", pair.key);
        if (protocol)
            converse(fd, putting ? &protocol->put : &protocol->get, &pair);
        else
            (putting ? write_cell : read_cell)(path, pair.value);
    }
    print_microseconds_each(started_us, operations);
    return 0;
}
