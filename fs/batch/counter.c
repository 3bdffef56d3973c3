#include "fs/batch/counter.h"

#include <endian.h>
#include <inttypes.h>

#include "engine/base/task.h"
#include "engine/query/value/number.h"
#include "engine/query/value/text.h"

static bool parse_integer(struct slice text, int64_t *integer)
{
    struct number number;

    if (!number_parse(text, &number) || !number.is_integer)
        return false;
    *integer = number.integer;
    return true;
}

int counter_parse_step(struct slice text, int64_t *step)
{
    if (parse_integer(text, step))
        return 0;
    return fail(EINVAL, "a counter takes a whole number of 64 bits, not '%.*s'", SLICE_ARG(text));
}

static int decode(struct slice value, enum counter_kind kind, int64_t *count)
{
    uint64_t bits;

    *count = 0;
    if (value.len == 0)
        return 0;
    if (kind == COUNTER_DECIMAL) {
        if (value_text(value).len == 0 || parse_integer(value_text(value), count))
            return 0;
        return fail(EINVAL, "incr needs a cell that holds a whole number%s",
                    value.len == sizeof(bits) ? "; for HBase's 8-byte counters use incr64" : "");
    }
    if (value.len != sizeof(bits))
        return fail(EINVAL, "incr64 needs a cell of 8 bytes, not %zu; for text use incr",
                    value.len);
    memcpy(&bits, value.data, sizeof(bits));
    *count = (int64_t)be64toh(bits);
    return 0;
}

/* Adds to `batch` the put that moves the counter on from `value`. */
static int add_put(struct batch *batch, const struct target *column, struct slice value,
                   enum counter_kind kind, int64_t step, int64_t *sum)
{
    char space[32];
    struct buf next = BUF_IN(space);
    int rc = decode(value, kind, sum);

    if (rc < 0)
        return rc;
    if (__builtin_add_overflow(*sum, step, sum))
        return fail(ERANGE, "the counter would overflow 64 bits");

    uint64_t bits = htobe64((uint64_t)*sum);
    if (kind == COUNTER_DECIMAL)
        buf_printf(&next, "%" PRId64, *sum);
    else
        buf_add(&next, &bits, sizeof(bits));

    struct mutation put = target_mutation(column, MUTATION_PUT, buf_slice(&next));
    return batch_add(batch, &put);
}

int counter_add_within(struct transaction *transaction, const struct target *column,
                       enum counter_kind kind, int64_t step, int64_t *sum)
{
    char space[64];
    struct buf value = BUF_IN(space);
    int rc = transaction_get(transaction, column, &value);

    if (rc >= 0)
        rc = add_put(&transaction->batch, column, buf_slice(&value), kind, step, sum);
    buf_release(&value);
    return rc;
}

int counter_add(struct fs *fs, const struct target *column, enum counter_kind kind, int64_t step,
                int64_t *sum)
{
    struct transaction transaction = {fs};

    /* A try fails only because another writer's succeeded, so the crowd always gets through. */
    for (;; task_will_block()) {
        int rc = counter_add_within(&transaction, column, kind, step, sum);

        if (rc == 0)
            rc = transaction_commit(&transaction);
        transaction_end(&transaction);
        if (rc != -ECANCELED)
            return rc;
    }
}
