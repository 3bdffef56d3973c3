/* A fuzz target feeds any bytes to a parser. A crash, a hang or a failed assertion is a finding. */
#pragma once

#include "tests/fault/workload.h"

struct target {
    const char *name;

    /* Returns 0 if the parser accepted the input, else its error. */
    int (*run)(struct slice input);

    /* Where fuzzing starts: inputs that must be accepted. A target has one or the other. */
    const struct slice *examples; /* up to an empty one */
    void (*make_example)(struct buf *input);
};

/* clang-format off */
#define EXAMPLE(literal) {literal, sizeof(literal) - 1}

#define TARGETS(X) \
    X(log) X(store_file) X(manifest) X(names) X(paths) X(batch) X(sql) X(settings) X(import) \
    X(hbase) X(rpc_calls) X(rpc_messages) X(rpc_connection) X(zookeeper) X(comparators)
/* clang-format on */

#define X(name) extern const struct target name##_target;
TARGETS(X)
#undef X

/* Replaces `input` with the target's example of that number. False if there are no more. */
bool target_example(const struct target *target, size_t number, struct buf *input);

/* A copy of the disk that the workload leaves when killed. `*kept` spares running it again. */
struct sim *disk_after(const struct workload *workload, struct sim **kept);

/* Opens the store on the disk, does some of everything to it, and frees the disk. */
int exercise_store(struct sim *sim);
