/* What the benchmarks' client programs share. Any failure ends the program. */
#pragma once

#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "engine/base/task.h"
#include "engine/base/units.h"

enum {
    VALUE_BYTES = 100
};

/* Hex digits that differ for each seed, and compress no better than real data. */
static inline void make_value(char value[VALUE_BYTES], uint64_t seed)
{
    for (size_t i = 0; i < VALUE_BYTES; i++) {
        seed = seed * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
        value[i] = "0123456789abcdef"[seed >> 60];
    }
}

static inline void write_cell(const char *path, const char *value)
{
    int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC, 0644);

    if (fd < 0 || write(fd, value, VALUE_BYTES) != VALUE_BYTES || close(fd) < 0)
        err(1, "%s", path);
}

static inline void read_cell(const char *path, const char *value)
{
    char got[4096];
    int fd = open(path, O_RDONLY);
    ssize_t length = fd < 0 ? -1 : read(fd, got, sizeof(got));

    if (length < 0 || close(fd) < 0)
        err(1, "%s", path);
    if (length != VALUE_BYTES || memcmp(got, value, VALUE_BYTES) != 0)
        errx(1, "%s has the wrong value", path);
}

static inline int64_t number(const char *text)
{
    int64_t value;

    if (!parse_count(slice_str(text), &value) || value == 0)
        errx(2, "'%s' is not a number above 0", text);
    return value;
}

static inline void print_microseconds_each(int64_t started_us, int64_t count)
{
    printf("%.3f\n", (double)(steady_now_us() - started_us) / (double)count);
}
