/*
 * cells create|overwrite|read TABLE ROWS CELLS_PER_ROW GENERATION
 *
 * Visits every cell once, the rows in a scattered order, and prints the microseconds per cell.
 * A value depends on its cell and the generation, and reading checks every byte.
 */
#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "engine/base/task.h"
#include "engine/base/units.h"

enum {
    VALUE_BYTES = 100
};

static void write_cell(const char *path, const char *value)
{
    int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC, 0644);

    if (fd < 0 || write(fd, value, VALUE_BYTES) != VALUE_BYTES || close(fd) < 0)
        err(1, "%s", path);
}

static void read_cell(const char *path, const char *value)
{
    char got[4096];
    int fd = open(path, O_RDONLY);
    ssize_t length = fd < 0 ? -1 : read(fd, got, sizeof(got));

    if (length < 0 || close(fd) < 0)
        err(1, "%s", path);
    if (length != VALUE_BYTES || memcmp(got, value, VALUE_BYTES) != 0)
        errx(1, "%s has the wrong value", path);
}

/* Hex digits that differ for each seed, and compress no better than real data. */
static void make_value(char value[VALUE_BYTES], uint64_t seed)
{
    for (size_t i = 0; i < VALUE_BYTES; i++) {
        seed = seed * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
        value[i] = "0123456789abcdef"[seed >> 60];
    }
}

static int64_t number(const char *text)
{
    int64_t value;

    if (!parse_count(slice_str(text), &value) || value == 0)
        errx(2, "'%s' is not a number above 0", text);
    return value;
}

int main(int argc, char **argv)
{
    if (argc != 6)
        errx(2, "usage: cells create|overwrite|read TABLE ROWS CELLS_PER_ROW GENERATION");
    if (chdir(argv[2]) < 0)
        err(1, "%s", argv[2]);

    bool creating = strcmp(argv[1], "create") == 0;
    bool reading = strcmp(argv[1], "read") == 0;
    int64_t rows = number(argv[3]);
    int64_t cells_per_row = number(argv[4]);
    int64_t generation = number(argv[5]);
    int64_t started_us = steady_now_us();

    for (int64_t row = 0; row < rows; row++) {
        char path[64];
        char value[VALUE_BYTES];
        int length = snprintf(path, sizeof(path), "%08x", (unsigned)row * 2654435761U);

        if (creating && mkdir(path, 0755) < 0)
            err(1, "%s", path);
        for (int64_t cell = 0; cell < cells_per_row; cell++) {
            snprintf(path + length, sizeof(path) - (size_t)length, "/d:c%d", (int)cell);
            make_value(value, (uint64_t)((generation * rows + row) * cells_per_row + cell));
            (reading ? read_cell : write_cell)(path, value);
        }
    }
    printf("%.3f\n", (double)(steady_now_us() - started_us) / (double)(rows * cells_per_row));
    return 0;
}
