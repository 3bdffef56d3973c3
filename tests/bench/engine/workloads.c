/*
 * engine rowfs|rocksdb|leveldb DIRECTORY COUNT [PHASE]
 *
 * Loads COUNT pairs of a 16-byte key and a 100-byte value that compresses by about half, then runs
 * each workload on them, or only those whose name starts with PHASE. It prints a name and a figure
 * a line, and checks everything that it reads.
 */
#include <err.h>
#include <math.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#include "engine/base/task.h"
#include "engine/base/units.h"
#include "tests/bench/engine/pair.h"
#include "tests/bench/engine/peer.h"

enum {
    THREADS_MAX = 8,
    SCAN_LENGTH_MAX = 100,
};

#define SKEW 0.99 /* YCSB's Zipfian constant */

static const struct peer *peer;
static uint64_t loaded;
static struct pair highest;       /* of those loaded */
static _Atomic uint64_t inserted; /* the ids below this have been given out */

/* Each value says in which phase it was written, so that a lost update is found at the end. */
static uint8_t phase;
static _Atomic uint8_t *written_in; /* by id */

static void put(uint64_t id, bool sync)
{
    struct pair pair;
    struct slice key = key_of(id, &pair);

    peer->put(key, value_for(key, phase, &pair), sync);
    if (phase)
        atomic_store_explicit(&written_in[id], phase, memory_order_relaxed);
}

static void check_pair(struct slice key, struct slice value)
{
    if (key.len != KEY_BYTES || value.len != VALUE_BYTES || !is_value_for(key, value, phase))
        errx(1, "the key %.*s has a wrong value", SLICE_ARG(key));
}

struct scan_check {
    char last[KEY_BYTES]; /* at first, the key that must come first; zeroes for any */
    uint64_t count;
};

static void check_scanned(struct slice key, struct slice value, void *arg)
{
    struct scan_check *scan = arg;

    check_pair(key, value);
    int order = slice_compare(slice_head(key, KEY_BYTES), slice_of(scan->last, KEY_BYTES));
    if (scan->count++ == 0 && scan->last[0] ? order != 0 : order <= 0)
        errx(1, "a scan gave the key %.*s out of turn", SLICE_ARG(key));
    memcpy(scan->last, key.data, KEY_BYTES);
}

struct client {
    const struct workload *workload;
    uint64_t operations;
    uint64_t random;
    struct buf value;
};

static uint64_t below(struct client *client, uint64_t bound)
{
    return mix(client->random += 0x9e3779b97f4a7c15) % bound;
}

/* By the inverse of the continuous Zipf distribution. */
static uint64_t skewed(struct client *client)
{
    double fraction = (double)below(client, 1U << 30) / (1U << 30);
    double rank = pow(1 + fraction * (pow((double)loaded, 1 - SKEW) - 1), 1 / (1 - SKEW));

    return MIN((uint64_t)rank - 1, loaded - 1);
}

/* The popular keys are scattered over the order of loading too. */
static uint64_t popular(struct client *client)
{
    return mix(skewed(client) + 1) % loaded;
}

static void get(struct client *client, uint64_t id)
{
    struct pair pair;
    struct slice key = key_of(id, &pair);
    bool found = peer->get(key, &client->value);

    if (found)
        check_pair(key, buf_slice(&client->value));
    if (found ? id >= inserted : id < loaded)
        errx(1, "the key %.*s is wrongly %s", SLICE_ARG(key), found ? "present" : "absent");
}

static bool is_at_the_end(const char *key)
{
    return memcmp(key, highest.key, KEY_BYTES) >= 0;
}

static void scan_from(uint64_t id, size_t limit)
{
    struct scan_check scan = {0};
    struct pair pair;
    struct slice start = key_of(id, &pair);

    memcpy(scan.last, start.data, KEY_BYTES);
    peer->scan(start, limit, check_scanned, &scan);
    if (scan.count != limit && (scan.count == 0 || !is_at_the_end(scan.last)))
        errx(1, "a scan from %.*s ended early", SLICE_ARG(start));
}

static void get_uniform(struct client *client)
{
    get(client, below(client, loaded));
}

static void get_skewed(struct client *client)
{
    get(client, popular(client));
}

static void get_absent(struct client *client)
{
    get(client, (UINT64_C(1) << 40) + below(client, loaded));
}

static void get_latest(struct client *client)
{
    get(client, inserted - 1 - skewed(client));
}

static void scan_short(struct client *client)
{
    scan_from(below(client, loaded), 20);
}

static void scan_skewed(struct client *client)
{
    scan_from(popular(client), 1 + below(client, SCAN_LENGTH_MAX));
}

static void scan_all(struct client *client)
{
    struct scan_check scan = {0};

    peer->scan(SLICE(""), SIZE_MAX, check_scanned, &scan);
    if (scan.count != inserted)
        errx(1, "a full scan found the wrong number of pairs");
    client->operations = scan.count;
}

static void update(struct client *client)
{
    put(popular(client), false);
}

static void insert(struct client *client)
{
    (void)client;
    put(inserted++, false);
}

static void read_modify_write(struct client *client)
{
    uint64_t id = popular(client);

    get(client, id);
    put(id, false);
}

static void put_synced(struct client *client)
{
    put(below(client, loaded), true);
}

struct workload {
    const char *name;
    int threads;
    uint64_t pairs_per_operation; /* of those loaded; 0 is a single operation */
    void (*usual)(struct client *client);
    void (*other)(struct client *client);
    uint64_t other_percent;
};

static const struct workload workloads[] = {
    {"get, uniform", 1, 10, get_uniform},
    {"get, skewed", 1, 10, get_skewed},
    {"get, absent", 1, 10, get_absent},
    {"full scan", 1, 0, scan_all},
    {"scan of 20", 1, 100, scan_short},
    {"YCSB A", 2, 20, get_skewed, update, 50},
    {"YCSB B", 2, 20, get_skewed, update, 5},
    {"YCSB C", 2, 20, get_skewed},
    {"YCSB D", 2, 20, get_latest, insert, 5},
    {"YCSB E", 2, 200, scan_skewed, insert, 5},
    {"YCSB F", 2, 20, get_skewed, read_modify_write, 50},
    {"synced put, 8 threads", 8, 2500, put_synced},
};

static void *run_client(void *arg)
{
    struct client *client = arg;
    const struct workload *workload = client->workload;

    for (uint64_t left = client->operations; left > 0; left--) {
        bool is_other = workload->other && below(client, 100) < workload->other_percent;

        (is_other ? workload->other : workload->usual)(client);
    }
    buf_release(&client->value);
    return NULL;
}

static int64_t now_ns(clockid_t clock)
{
    struct timespec now;

    clock_gettime(clock, &now);
    return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

/* Waits until the process has been idle for a while, and returns when it last was not. */
static int64_t drain(void)
{
    int64_t busy_until = now_ns(CLOCK_MONOTONIC);

    while (now_ns(CLOCK_MONOTONIC) - busy_until < 400000000) {
        int64_t cpu = now_ns(CLOCK_PROCESS_CPUTIME_ID);

        usleep(20000);
        if (now_ns(CLOCK_PROCESS_CPUTIME_ID) - cpu > 10000000)
            busy_until = now_ns(CLOCK_MONOTONIC);
    }
    return busy_until;
}

static void print_rate(const char *name, uint64_t operations, int64_t ns)
{
    printf("%s (thousands a second)\t%f\n", name, (double)operations * 1e6 / (double)ns);
    fflush(stdout);
}

static void run_workload(const struct workload *workload)
{
    uint64_t each =
        workload->pairs_per_operation ? MAX(loaded / workload->pairs_per_operation, 1) : 1;
    struct client clients[THREADS_MAX];
    pthread_t threads[THREADS_MAX];
    int64_t started = now_ns(CLOCK_MONOTONIC);
    uint64_t operations = 0;

    for (int i = 0; i < workload->threads; i++) {
        clients[i] =
            (struct client){workload, each, mix((uint64_t)((workload - workloads) * 8 + i))};
        if (thread_start(&threads[i], "client", run_client, &clients[i]) < 0)
            errx(1, "%s", error_message());
    }
    for (int i = 0; i < workload->threads; i++) {
        pthread_join(threads[i], NULL);
        operations += clients[i].operations;
    }

    /* What reads alone set off, as LevelDB's do, is waited for but not counted. */
    int64_t ended = now_ns(CLOCK_MONOTONIC);
    int64_t drained = drain();
    print_rate(workload->name, operations, (workload->other ? drained : ended) - started);
}

static void find_highest(void)
{
    for (uint64_t id = 0; id < loaded; id++) {
        struct pair pair = {0};

        if (memcmp(key_of(id, &pair).data, highest.key, KEY_BYTES) > 0)
            highest = pair;
    }
}

static void check_last_writes(void)
{
    struct buf value = {0};

    for (uint64_t id = 0; id < inserted; id++) {
        struct pair pair;
        struct slice key = key_of(id, &pair);

        if (written_in[id] && (!peer->get(key, &value) || value.len != VALUE_BYTES ||
                               phase_of(key, buf_slice(&value)) != written_in[id]))
            errx(1, "the last write to %.*s was lost", SLICE_ARG(key));
    }
    buf_release(&value);
}

/* What the kernel counts as sent towards the disk, however it was written. */
static double bytes_written(void)
{
    FILE *io = fopen("/proc/self/io", "r");
    char line[128];
    double bytes = 0;

    if (!io)
        err(1, "/proc/self/io");
    while (fgets(line, sizeof(line), io)) {
        if (slice_starts_with(slice_str(line), SLICE("write_bytes:")))
            bytes = strtod(strchr(line, ':') + 1, NULL);
    }
    fclose(io);
    return bytes;
}

static int compare_latencies(const void *a, const void *b)
{
    return (*(const int64_t *)a > *(const int64_t *)b) -
           (*(const int64_t *)a < *(const int64_t *)b);
}

static void load(void)
{
    int64_t *latencies = malloc(loaded * sizeof(*latencies));

    if (!latencies)
        err(1, "latencies");
    memset(latencies, 1, loaded * sizeof(*latencies));

    int64_t started = now_ns(CLOCK_MONOTONIC);
    int64_t last = started;
    for (uint64_t id = 0; id < loaded; id++) {
        put(id, false);
        latencies[id] = now_ns(CLOCK_MONOTONIC) - last;
        last += latencies[id];
    }
    inserted = loaded;
    print_rate("random put, with compaction drained", loaded, drain() - started);

    qsort(latencies, loaded, sizeof(*latencies), compare_latencies);
    uint64_t rank = loaded - 1 - loaded / 1000;
    printf("put, 99.9th percentile (us)\t%f\n", (double)latencies[rank] / 1000);
    printf("bytes written per byte put\t%f\n",
           bytes_written() / (double)(loaded * sizeof(struct pair)));
    free(latencies);
}

int main(int argc, char **argv)
{
    const struct peer *const peers[] = {&rowfs_peer, &rocksdb_peer, &leveldb_peer};
    int64_t count = 0;

    for (size_t i = 0; argc > 3 && i < ARRAY_SIZE(peers); i++) {
        if (strcmp(argv[1], peers[i]->name) == 0)
            peer = peers[i];
    }
    if (!peer || argc > 5 || !parse_count(slice_str(argv[3]), &count) || count == 0)
        errx(2, "usage: engine rowfs|rocksdb|leveldb DIRECTORY COUNT [PHASE]");

    loaded = (uint64_t)count;
    written_in = calloc(2 * loaded + 100, 1);
    if (!written_in)
        err(1, "phases");
    find_highest();
    peer->open(argv[2]);
    load();
    for (size_t i = 0; i < ARRAY_SIZE(workloads); i++) {
        phase++;
        if (slice_starts_with(slice_str(workloads[i].name), slice_str(argv[4])))
            run_workload(&workloads[i]);
    }
    check_last_writes();
    peer->close();
    return 0;
}
