#include "tests/support/check.h"

#include <ftw.h>
#include <stdio.h>

void check_abort(const char *file, int line)
{
    _fail(file, line);
    abort();
}

void check_refused(int rc, int code, const char *words, const char *file, int line)
{
    if (rc == -code && strstr(error_message(), words))
        return;
    print_error("expected %s with '%s', but got %d: %s\n", strerror(code), words, rc,
                rc < 0 ? error_message() : "no error");
    check_abort(file, line);
}

void check_slice(struct slice actual, struct slice expected, const char *file, int line)
{
    if (slice_equal(actual, expected))
        return;

    size_t same = slice_common_prefix(actual, expected);
    size_t from = same > 80 ? same - 80 : 0;
    print_error("%zu bytes differ from the %zu expected at byte %zu\n", actual.len, expected.len,
                same);
    print_error("  actual:   %.*s\n", SLICE_ARG(slice_tail(actual, from)));
    print_error("  expected: %.*s\n", SLICE_ARG(slice_tail(expected, from)));
    check_abort(file, line);
}

/* SplitMix64. */
uint64_t rng_next(struct rng *rng)
{
    uint64_t z = rng->state += 0x9e3779b97f4a7c15;

    z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9;
    z = (z ^ (z >> 27)) * 0x94d049bb133111eb;
    return z ^ (z >> 31);
}

uint64_t rng_below(struct rng *rng, uint64_t bound)
{
    return rng_next(rng) % bound;
}

char *temp_dir_make(void)
{
    const char *base = getenv("TMPDIR");
    char *path;

    assert_true(asprintf(&path, "%s/rowfs-test-XXXXXX", base ? base : "/tmp") > 0);
    assert_non_null(mkdtemp(path));
    return path;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
    (void)status, (void)type, (void)walk;
    return remove(path);
}

void temp_dir_remove(char *path)
{
    assert_int_equal(nftw(path, remove_entry, 16, FTW_DEPTH | FTW_PHYS), 0);
    free(path);
}
