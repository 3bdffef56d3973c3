/* .count and the aggregates of a column, as endpoints like those that a user can load. */
#include "fs/format/aggregates.h"

#include <inttypes.h>

#include "engine/coprocessor/host.h"
#include "engine/query/endpoint.h"
#include "engine/query/sort/tally.h"
#include "engine/query/value/sum.h"
#include "engine/query/value/text.h"
#include "fs/format/escape.h"
#include "fs/view/chain.h"
#include "fs/view/column.h"

static int print_to_output(void *arg, struct slice text)
{
    struct output *out = arg;

    buf_add_slice(&out->buf, text);
    return output_step(out);
}

int place_call(const struct place *place, const struct rowfs_endpoint *endpoint,
               struct slice argument, struct output *out)
{
    struct query query = place_query(place);
    const struct schema *schema;
    int rc = store_schema(place->store, place->table, &schema);

    if (rc < 0)
        return rc;
    query.max_versions = place->all_versions ? ALL_VERSIONS : 1;

    struct endpoint_request request = {endpoint, schema->name, argument, print_to_output, out};
    rc = endpoint_call(place->store, &query, &request);
    schema_unref(schema);
    return rc;
}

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

static struct slice text_of(const struct rowfs_cell *cell)
{
    return value_text(slice_from_bytes(cell->value));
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

/* .count, .sum and .avg */

static int sum_begin(struct rowfs_call *call, void **state)
{
    return begin_zeroed(call, state, sizeof(struct sum));
}

static int count_cell(struct rowfs_call *call, void *state, const struct rowfs_cell *cell)
{
    (void)call, (void)cell;
    ((struct sum *)state)->count++;
    return 0;
}

static int sum_cell(struct rowfs_call *call, void *state, const struct rowfs_cell *cell)
{
    struct number number;

    (void)call;
    if (number_parse(text_of(cell), &number))
        sum_add(state, &number);
    return 0;
}

static int sum_fold(struct rowfs_call *call, void *state, void *other)
{
    (void)call;
    sum_merge(state, other);
    return 0;
}

static int count_finish(struct rowfs_call *call, void *state)
{
    struct buf line = {0};

    buf_printf(&line, "%" PRIu64, ((struct sum *)state)->count);
    return print_line(call, &line);
}

static int sum_finish(struct rowfs_call *call, void *state)
{
    struct buf line = {0};

    sum_format(state, &line);
    return print_line(call, &line);
}

static int avg_finish(struct rowfs_call *call, void *state)
{
    struct buf line = {0};

    if (((struct sum *)state)->count == 0)
        return 0;
    sum_format_mean(state, &line);
    return print_line(call, &line);
}

/* .min and .max */

struct extreme {
    int direction;   /* -1 for the least */
    struct buf text; /* as it was spelled; empty until a number is seen */
    struct number number;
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

static int consider(struct extreme *extreme, struct slice text)
{
    struct slice best = buf_slice(&extreme->text);
    struct number number;

    if (!number_parse(text, &number))
        return 0;

    /* Between spellings of one number the bytes decide, so the order of rows has no say. */
    int order = best.len ? number_compare(&number, &extreme->number) * extreme->direction : 1;
    if (order < 0 || (order == 0 && slice_compare(text, best) >= 0))
        return 0;

    int rc = buf_set(&extreme->text, text);
    number_parse(buf_slice(&extreme->text), &extreme->number);
    return rc;
}

static int extreme_cell(struct rowfs_call *call, void *state, const struct rowfs_cell *cell)
{
    (void)call;
    return consider(state, text_of(cell));
}

static int extreme_fold(struct rowfs_call *call, void *state, void *other)
{
    (void)call;
    return consider(state, buf_slice(&((struct extreme *)other)->text));
}

static int extreme_finish(struct rowfs_call *call, void *state)
{
    struct extreme *extreme = state;

    return extreme->text.len ? print_line(call, &extreme->text) : 0;
}

static void extreme_end(void *state)
{
    buf_release(&((struct extreme *)state)->text);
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

static int group_cell(struct rowfs_call *call, void *state, const struct rowfs_cell *cell)
{
    (void)call;
    return tally_add(state, text_of(cell), 1);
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

/* The files. */

static const struct rowfs_endpoint endpoints[] = {
    {".sum", 0, sum_begin, sum_cell, sum_fold, sum_finish, free},
    {".avg", 0, sum_begin, sum_cell, sum_fold, avg_finish, free},
    {".min", 0, min_begin, extreme_cell, extreme_fold, extreme_finish, extreme_end},
    {".max", 0, max_begin, extreme_cell, extreme_fold, extreme_finish, extreme_end},
    {".distinct", 0, group_begin, group_cell, group_fold, distinct_finish, group_end},
    {".group", 0, group_begin, group_cell, group_fold, group_finish, group_end},
};

static int generate_count(const struct place *place, struct output *out)
{
    static const struct rowfs_endpoint count = {
        ".count", ROWFS_KEYS_ONLY, sum_begin, count_cell, sum_fold, count_finish, free,
    };

    return place_call(place, &count, SLICE(""), out);
}

/* Adds the column that the path names, unescaped. */
static int parse_argument(const struct place *place, struct buf *name)
{
    struct arena arena = {0};
    struct column column;
    int rc = column_parse(place, place->arguments[0], &arena, &column);

    if (rc == 0) {
        buf_add_slice(name, column.family);
        buf_add_byte(name, ':');
        buf_add_slice(name, column.qualifier);
        rc = buf_status(name);
    }
    arena_release(&arena);
    return rc;
}

static int check_argument(const struct place *place)
{
    struct buf name = {0};
    int rc = parse_argument(place, &name);

    buf_release(&name);
    return rc;
}

static int generate_aggregate(const struct place *place, struct output *out)
{
    const struct rowfs_endpoint *endpoint = endpoints;
    struct buf name = {0};
    int rc = parse_argument(place, &name);

    while (strcmp(endpoint->name, place->special->name) != 0)
        endpoint++;
    if (rc == 0)
        rc = place_call(place, endpoint, buf_slice(&name), out);
    buf_release(&name);
    return rc;
}

const struct special count_special = {
    .name = ".count",
    .help = "The number of rows.\n"
            "  cat .prefix/u/.count\n",
    .in = IN_TABLE | IN_VIEW,
    .generate = generate_count,
};

#define AGGREGATE(word, help_text)                                                                 \
    const struct special word##_special = {                                                        \
        .name = "." #word,                                                                         \
        .usage = "." #word "/COLUMN",                                                              \
        .help = (help_text),                                                                       \
        .in = IN_TABLE | IN_VIEW,                                                                  \
        .argument_count = 1,                                                                       \
        .check = check_argument,                                                                   \
        .generate = generate_aggregate,                                                            \
    }

AGGREGATE(sum, "The exact sum of the column's numbers; beneath .versions, of every version.\n"
               "  cat .sum/order:total\n");
AGGREGATE(min, "The least of the column's numbers, or nothing if it has none.\n"
               "  cat .min/order:total\n");
AGGREGATE(max, "The greatest of the column's numbers, or nothing if it has none.\n"
               "  cat .max/order:total\n");
AGGREGATE(avg, "The mean of the column's numbers, or nothing if it has none.\n"
               "  cat .avg/info:age\n");
AGGREGATE(distinct, "Each text that the column has, once, in byte order.\n"
                    "  cat .distinct/info:city\n");
AGGREGATE(group, "Each text that the column has, a tab, and how often it occurs.\n"
                 "  cat .group/info:city\n");
