/* The input is a manifest's body, on a disk that has the files which the example names. */
#include "tests/fuzz/target.h"

#include "engine/base/coding.h"
#include "engine/local/disk/header.h"

static const struct step steps[] = {
    {DO_CREATE, "t", "a:ttl=1h"},
    {DO_WRITE, "t", .repeats = 2},
    {DO_ADMIN, "t", "s", ADMIN_SNAPSHOT},
    {DO_WRITE, "t"},
    {DO_ADMIN, "t", "", ADMIN_FLUSH},
    {DO_WRITE, "t"},
    {DO_ADMIN, "t", "r12", ADMIN_SPLIT},
    {DO_CONFIGURE, .text = "cache_size=1M"},
    {DO_END},
};

static struct sim *store_with_files(void)
{
    static const struct workload workload = {"manifest", "", steps};
    static struct sim *kept;

    return disk_after(&workload, &kept);
}

static int run(struct slice body)
{
    struct sim *sim = store_with_files();
    struct buf manifest = {0};

    for (int copy = 0; copy < 2; copy++) {
        header_add(&manifest, FILE_MANIFEST);
        buf_add_slice(&manifest, body);
        buf_add_u64(&manifest, checksum(body, 0, 0));
    }
    sim_put(sim, MANIFEST_NAME, buf_slice(&manifest));
    buf_release(&manifest);
    return exercise_store(sim);
}

static void make_example(struct buf *input)
{
    struct sim *sim = store_with_files();
    struct slice manifest = sim_content(sim, MANIFEST_NAME);

    buf_add_slice(input, slice_tail(slice_head(manifest, manifest.len / 2 - 8), HEADER_SIZE));
    sim_free(sim);
}

const struct target manifest_target = {"manifest", run, .make_example = make_example};
