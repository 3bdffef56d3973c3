#include "engine/query/aggregate/aggregate.h"

#include <inttypes.h>

#include "engine/encoding/escape.h"
#include "engine/layers/coprocessor/host.h"
#include "engine/model/value/order.h"
#include "engine/model/value/sum.h"
#include "engine/query/aggregate/tally.h"

/* Ends the line, prints it, and frees it. */
static int print_line(struct rowfs_call *call, struct buf *line)
{
    buf_add_byte(line, '\n');

    int rc = buf_status(line);
    if (rc == 0)
        rc = call->print(call, bytes_from_slice(buf_slice(line)));
    buf_release(line);
    return rc;
}

static int decode(struct datum *datum, const struct rowfs_call *call, const struct rowfs_cell *cell)
{
    int rc = datum_decode(datum, endpoint_type(call), slice_from_bytes(cell->value));

    return rc < 0 ? fail_in_cell(rc, slice_from_bytes(cell->row), slice_from_bytes(cell->family),
                                 slice_from_bytes(cell->qualifier))
                  : 0;
}

/* The argument, if there is one, is the column. */
static int begin_zeroed(struct rowfs_call *call, void **state, size_t size)
{
    int rc = call->argument.len ? call->select(call, call->argument) : 0;

    if (rc < 0)
        return rc;
    *state = mem_zalloc(size);
    return *state ? 0 : -ENOMEM;
}

/* For a value that is no number. No text has eight bytes and starts so, but a small int64 does. */
static bool is_undeclared_counter(enum type type, struct slice value)
{
    return type == TYPE_NONE && value.len == sizeof(int64_t) &&
           (value.data[0] == '\0' || value.data[0] == '\xff');
}

static int fail_as_counters(const struct rowfs_call *call)
{
    struct slice column = slice_from_bytes(call->argument);

    return fail(EINVAL,
                "%.*s has no numbers as text, but seems to have binary counters; write "
                "type/%.*s=int64 to the table's .schema",
                SLICE_ARG(column), SLICE_ARG(column));
}

/* .count, .sum and .avg */

struct total {
    struct sum sum;
    bool has_counter;
};

static int sum_begin(struct rowfs_call *call, void **state)
{
    return begin_zeroed(call, state, sizeof(struct total));
}

static int count_cell(struct rowfs_call *call, void *state, const struct rowfs_cell *cell)
{
    (void)call, (void)cell;
    ((struct total *)state)->sum.count++;
    return 0;
}

static int sum_cell(struct rowfs_call *call, void *state, const struct rowfs_cell *cell)
{
    struct total *total = state;
    struct number number;
    struct datum datum;
    int rc = decode(&datum, call, cell);

    if (rc == 0 && datum_number(&datum, &number))
        sum_add(&total->sum, &number);
    else
        total->has_counter |=
            is_undeclared_counter(endpoint_type(call), slice_from_bytes(cell->value));
    return rc;
}

static int sum_fold(struct rowfs_call *call, void *state, void *other)
{
    struct total *total = state;
    const struct total *partial = other;

    (void)call;
    sum_merge(&total->sum, &partial->sum);
    total->has_counter |= partial->has_counter;
    return 0;
}

static int count_finish(struct rowfs_call *call, void *state)
{
    struct buf line = {0};

    buf_printf(&line, "%" PRIu64, ((struct total *)state)->sum.count);
    return print_line(call, &line);
}

static int sum_finish(struct rowfs_call *call, void *state)
{
    const struct total *total = state;
    struct buf line = {0};

    if (total->sum.count == 0 && total->has_counter)
        return fail_as_counters(call);
    sum_format(&total->sum, &line);
    return print_line(call, &line);
}

static int avg_finish(struct rowfs_call *call, void *state)
{
    const struct total *total = state;
    struct buf line = {0};

    if (total->sum.count == 0)
        return total->has_counter ? fail_as_counters(call) : 0;
    sum_format_mean(&total->sum, &line);
    return print_line(call, &line);
}

/* .min and .max */

struct extreme {
    int direction; /* -1 for the least */
    bool is_set, has_counter;
    struct buf value;
    struct datum best;
    struct number number; /* of `best`, if it compares as one */
};

static int begin_extreme(struct rowfs_call *call, void **state, int direction)
{
    int rc = begin_zeroed(call, state, sizeof(struct extreme));

    if (rc == 0)
        ((struct extreme *)*state)->direction = direction;
    return rc;
}

static int min_begin(struct rowfs_call *call, void **state)
{
    return begin_extreme(call, state, -1);
}

static int max_begin(struct rowfs_call *call, void **state)
{
    return begin_extreme(call, state, 1);
}

static int consider(struct extreme *extreme, enum type type, const struct datum *datum,
                    struct slice value)
{
    struct number number;
    bool is_number = datum_number(datum, &number);

    if (!is_number && (type == TYPE_NONE || datum->is_nan)) {
        extreme->has_counter |= is_undeclared_counter(type, value);
        return 0;
    }
    if (extreme->is_set) {
        int order = is_number ? number_compare(&number, &extreme->number)
                              : slice_compare(datum->text, extreme->best.text);

        /* Of equal numbers, such as 1 and 1.0, keep the lower text, whatever the row order. */
        if (order ? (order < 0) != (extreme->direction < 0)
                  : slice_compare(datum->text, extreme->best.text) >= 0)
            return 0;
    }

    int rc = buf_set(&extreme->value, value);
    if (rc == 0)
        rc = datum_decode(&extreme->best, type, buf_slice(&extreme->value));
    extreme->is_set = rc == 0;
    if (extreme->is_set)
        datum_number(&extreme->best, &extreme->number);
    return rc;
}

static int extreme_cell(struct rowfs_call *call, void *state, const struct rowfs_cell *cell)
{
    struct datum datum;
    int rc = decode(&datum, call, cell);

    return rc < 0 ? rc
                  : consider(state, endpoint_type(call), &datum, slice_from_bytes(cell->value));
}

static int extreme_fold(struct rowfs_call *call, void *state, void *other)
{
    const struct extreme *partial = other;

    ((struct extreme *)state)->has_counter |= partial->has_counter;
    return partial->is_set
               ? consider(state, endpoint_type(call), &partial->best, buf_slice(&partial->value))
               : 0;
}

static int extreme_finish(struct rowfs_call *call, void *state)
{
    struct extreme *extreme = state;
    struct buf line = {0};

    if (!extreme->is_set)
        return extreme->has_counter ? fail_as_counters(call) : 0;
    escape_value(&line, extreme->best.text);
    return print_line(call, &line);
}

static void extreme_end(void *state)
{
    buf_release(&((struct extreme *)state)->value);
    free(state);
}

/* .distinct and .group */

static int group_begin(struct rowfs_call *call, void **state)
{
    struct tally *tally = NULL;
    int rc = call->select(call, call->argument);

    if (rc == 0)
        rc = tally_open(endpoint_spill_directory(call), &tally);
    *state = tally;
    return rc;
}

/* A declared number is prefixed with its sortable encoding, so groups come out in numeric order. */
static int group_cell(struct rowfs_call *call, void *state, const struct rowfs_cell *cell)
{
    char space[4 * REAL_TEXT_MAX];
    struct buf key = BUF_IN(space);
    struct datum datum;
    int rc = decode(&datum, call, cell);

    if (rc < 0 || datum.class < CLASS_BOOLEAN)
        return rc < 0 ? rc : tally_add(state, datum.text, 1);
    order_encode_datum(&key, &datum);
    datum_add_canonical(&key, &datum);
    rc = key.failed ? buf_status(&key) : tally_add(state, buf_slice(&key), 1);
    buf_release(&key);
    return rc;
}

static int group_fold(struct rowfs_call *call, void *state, void *other)
{
    (void)call;
    return tally_merge(state, other);
}

/* A count of 0 is left out. */
static int print_group(void *call, struct slice text, uint64_t count)
{
    char space[256];
    struct buf line = BUF_IN(space);

    if (type_is_numeric(endpoint_type(call)))
        text = slice_tail(text, order_encoded_length(text));
    escape_value(&line, text);
    if (count)
        buf_printf(&line, "\t%" PRIu64, count);
    return print_line(call, &line);
}

static int print_distinct(void *call, struct slice text, uint64_t count)
{
    (void)count;
    return print_group(call, text, 0);
}

static int group_finish(struct rowfs_call *call, void *state)
{
    return tally_drain(state, print_group, call);
}

static int distinct_finish(struct rowfs_call *call, void *state)
{
    return tally_drain(state, print_distinct, call);
}

static void group_end(void *state)
{
    tally_close(state);
}

const struct rowfs_endpoint aggregates[] = {
    [AGGREGATE_COUNT] = {".count", ROWFS_KEYS_ONLY, sum_begin, count_cell, sum_fold, count_finish,
                         free},
    [AGGREGATE_SUM] = {".sum", 0, sum_begin, sum_cell, sum_fold, sum_finish, free},
    [AGGREGATE_AVG] = {".avg", 0, sum_begin, sum_cell, sum_fold, avg_finish, free},
    [AGGREGATE_MIN] = {".min", 0, min_begin, extreme_cell, extreme_fold, extreme_finish,
                       extreme_end},
    [AGGREGATE_MAX] = {".max", 0, max_begin, extreme_cell, extreme_fold, extreme_finish,
                       extreme_end},
    [AGGREGATE_DISTINCT] = {".distinct", 0, group_begin, group_cell, group_fold, distinct_finish,
                            group_end},
    [AGGREGATE_GROUP] = {".group", 0, group_begin, group_cell, group_fold, group_finish, group_end},
};

int aggregate_add_batch(const struct rowfs_endpoint *aggregate, struct rowfs_call *call,
                        void *state, const struct row_batch *batch)
{
    if (aggregate->cell == count_cell) {
        ((struct total *)state)->sum.count += batch->count + batch->unlisted;
        return 0;
    }

    struct rowfs_cell cell = {.family = bytes_from_slice(batch->columns[0].family),
                              .qualifier = bytes_from_slice(batch->columns[0].qualifier)};
    int rc = 0;
    for (size_t i = 0; i < batch->count && rc == 0; i++) {
        const struct slice *row = row_batch_at(batch, i);

        cell.row = bytes_from_slice(row[0]);
        cell.value = bytes_from_slice(row[1]);
        rc = row[1].data ? aggregate->cell(call, state, &cell) : 0;
    }
    return rc;
}

bool aggregate_accepts(const struct rowfs_endpoint *aggregate, enum type type)
{
    return aggregate->cell != sum_cell || type == TYPE_NONE || type_is_numeric(type);
}
