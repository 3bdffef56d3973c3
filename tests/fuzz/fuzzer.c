/* libFuzzer's way in. tests/fuzz/run names the target, and a folder that gets its examples. */
#include "tests/fuzz/target.h"

#include <stdio.h>

#include "tests/fault/run.h"

int LLVMFuzzerInitialize(const int *argc, char **const *argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static const struct target *chosen;

static void write_examples(const char *folder)
{
    struct buf input = {0};

    for (size_t number = 0; target_example(chosen, number, &input); number++) {
        char path[4096];

        snprintf(path, sizeof(path), "%s/example-%zu", folder, number);
        FILE *file = fopen(path, "w");
        assert_non_null(file);
        assert_int_equal(fwrite(input.data, 1, input.len, file), input.len);
        assert_int_equal(fclose(file), 0);
    }
    buf_release(&input);
}

int LLVMFuzzerInitialize(const int *argc, char **const *argv)
{
    struct slice name = slice_str(getenv("ROWFS_FUZZ"));
    const char *folder = getenv("ROWFS_FUZZ_EXAMPLES");

    (void)argc;
#define X(target) chosen = slice_is(name, #target) ? &target##_target : chosen;
    TARGETS(X)
#undef X
    if (!chosen) {
        fprintf(stderr, "%s: set ROWFS_FUZZ to the name of a target\n", (*argv)[0]);
        exit(2);
    }
    silence_reports(NULL);
    if (folder)
        write_examples(folder);
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    chosen->run(slice_of(data, size));
    return 0;
}
