/*
 * cells create|overwrite|read TABLE ROWS CELLS_PER_ROW GENERATION
 *
 * Visits every cell once, the rows in a scattered order, and prints the microseconds per cell.
 * A value depends on its cell and the generation, and reading checks every byte.
 */
#include <sys/stat.h>

#include "tests/bench/program.h"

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
    print_microseconds_each(started_us, rows * cells_per_row);
    return 0;
}
