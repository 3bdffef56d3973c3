/*
 * One file of the simulated disk: what a reader sees, what is safe on the platter, and the changes
 * in between.
 *
 * When those changes are lost, each sector of each write meets its own fate, so any mixture of old
 * and new can be left. Bytes outside a write's range are never harmed by it.
 */
#pragma once

#include "tests/support/check.h"

/* Zeroes follow the `len` bytes of `data`, up to `size`. */
struct content {
    char *data;
    size_t len;
    uint64_t size;
};

/* Zeroed is empty. It allocates with malloc(), out of reach of the allocation faults. */
struct sim_file {
    struct content cached;
    struct content durable;
    struct change *changes; /* oldest first */
    size_t change_count;
};

size_t sim_file_read(const struct sim_file *file, void *data, size_t len, uint64_t offset);
void sim_file_write(struct sim_file *file, struct slice data, uint64_t offset);
void sim_file_resize(struct sim_file *file, uint64_t size);
void sim_file_sync(struct sim_file *file);

/* Leaves some part of the unsynced changes, on the platter and in the cache alike. */
void sim_file_lose_changes(struct sim_file *file, struct rng *rng);

struct sim_file sim_file_copy(const struct sim_file *file);
void sim_file_release(struct sim_file *file);

/* Makes an array of `count` items one longer; running out of memory ends the test. */
void *array_extend(void *items, size_t count, size_t size);
void *array_copy(const void *items, size_t count, size_t size);
