/* Replays what the fuzzers found worth keeping: corpus/TARGET has an input a line, %-escaped. */
#include "tests/fuzz/target.h"

#include <stdio.h>

#include "engine/base/units.h"
#include "tests/fault/run.h"

static const char *corpus_folder;

/* From memory of just its size, so that AddressSanitizer sees any read past the end. */
static int run_exactly(const struct target *target, const struct buf *input)
{
    char *copy = mem_alloc(input->len);

    assert_non_null(copy);
    slice_copy(copy, buf_slice(input));
    int rc = target->run(slice_of(copy, input->len));
    free(copy);
    return rc;
}

static void replay(void **state)
{
    const struct target *target = *state;
    struct buf input = {0};
    size_t capacity = 0;
    size_t accepted = 0;
    char *line = NULL;
    char path[4096];
    ssize_t length;

    /* Else a change of format could leave the fuzzer at the first check for good. */
    for (size_t number = 0; target_example(target, number, &input); number++)
        assert_ok(run_exactly(target, &input));

    snprintf(path, sizeof(path), "%s/%s", corpus_folder, target->name);
    FILE *corpus = fopen(path, "r");
    assert_non_null(corpus);
    while ((length = getline(&line, &capacity, corpus)) > 0) {
        buf_clear(&input);
        percent_decode(&input, slice_of(line, (size_t)length - 1));
        accepted += run_exactly(target, &input) == 0;
    }
    fclose(corpus);
    free(line);
    buf_release(&input);
    assert_true(accepted > 0);
}

int main(int argc, char **argv)
{
#define X(target) {#target, replay, .initial_state = (void *)&target##_target},
    const struct CMUnitTest tests[] = {TARGETS(X)};
#undef X

    corpus_folder = argc > 1 ? argv[1] : "tests/fuzz/corpus";
    silence_reports(NULL);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
