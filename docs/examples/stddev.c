/*
 * An endpoint for the sample standard deviation of a column's numbers.
 *
 *   cc -shared -fPIC -o stddev.so stddev.c -lm
 *   rowfs mount -o coprocessor=stddev.so data mnt
 *   cat mnt/users/.call/stddev/info:age
 */
#include <errno.h>
#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <rowfs_coprocessor.h>

struct spread {
    double count;
    double mean;
    double squares; /* of the distances from the mean, summed */
};

static int begin(struct rowfs_call *call, void **state)
{
    int rc = call->select(call, call->argument);

    if (rc < 0)
        return rc;
    *state = calloc(1, sizeof(struct spread));
    return *state ? 0 : call->host->refuse(ENOMEM, "out of memory");
}

/* Unlike a sum of squares, this loses no precision when the mean is large. */
static int merge(struct rowfs_call *call, void *state, void *other)
{
    struct spread *a = state;
    const struct spread *b = other;
    double count = a->count + b->count;
    double distance = b->mean - a->mean;

    (void)call;
    if (b->count == 0)
        return 0;
    a->squares += b->squares + distance * distance * a->count * b->count / count;
    a->mean += distance * b->count / count;
    a->count = count;
    return 0;
}

static int add_cell(struct rowfs_call *call, void *state, const struct rowfs_cell *cell)
{
    struct rowfs_bytes text = call->host->text(cell->value);
    char digits[128] = "";
    char *end;

    if (text.len == 0 || text.len >= sizeof(digits))
        return 0;
    memcpy(digits, text.data, text.len);

    struct spread one = {.count = 1, .mean = strtod(digits, &end)};
    bool is_number = end == digits + text.len && strspn(digits, "+-.0123456789eE") == text.len;
    return is_number && isfinite(one.mean) ? merge(call, state, &one) : 0;
}

static int finish(struct rowfs_call *call, void *state)
{
    const struct spread *spread = state;
    char line[64];

    if (spread->count < 2)
        return 0;

    int len = snprintf(line, sizeof(line), "%.10g\n", sqrt(spread->squares / (spread->count - 1)));
    return call->print(call, (struct rowfs_bytes){line, (size_t)len});
}

static const struct rowfs_endpoint stddev = {
    .name = "stddev",
    .begin = begin,
    .cell = add_cell,
    .merge = merge,
    .finish = finish,
    .end = free,
};

static const struct rowfs_endpoint *const endpoints[] = {&stddev, NULL};

const struct rowfs_module rowfs_module = {.abi = ROWFS_COPROCESSOR_ABI, .endpoints = endpoints};
