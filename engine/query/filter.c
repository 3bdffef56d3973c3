#include "engine/query/filter.h"

#include "engine/query/value/number.h"
#include "engine/query/value/order.h"
#include "engine/query/value/pattern.h"
#include "engine/query/value/text.h"

struct probe {
    struct slice family;
    struct slice qualifier;
    const struct predicate *predicate; /* NULL for the order's column */

    bool is_numeric;
    struct number number;
    struct pattern *pattern;
};

const char *comparison_symbol(enum comparison comparison)
{
    static const char *const symbols[] = {
        [COMPARE_EQUAL] = "=",       [COMPARE_NOT_EQUAL] = "!=",   [COMPARE_LESS] = "<",
        [COMPARE_LESS_EQUAL] = "<=", [COMPARE_GREATER] = ">",      [COMPARE_GREATER_EQUAL] = ">=",
        [COMPARE_MATCHES] = "~",     [COMPARE_FROM_NUMBER] = ">=", [COMPARE_FROM_TEXT] = ">=",
    };

    return symbols[comparison];
}

static int probe_init(struct probe *probe, const struct predicate *predicate)
{
    *probe = (struct probe){predicate->family, predicate->qualifier, predicate};
    if (predicate->comparison == COMPARE_MATCHES)
        return pattern_compile(predicate->operand, &probe->pattern);
    probe->is_numeric = number_parse(predicate->operand, &probe->number);
    return 0;
}

/* 1 if the text satisfies the predicate. */
static int probe_test(const struct probe *probe, struct slice text)
{
    enum comparison comparison = probe->predicate->comparison;
    struct slice operand = probe->predicate->operand;
    struct number number;

    if (comparison == COMPARE_EQUAL || comparison == COMPARE_NOT_EQUAL)
        return slice_equal(text, operand) == (comparison == COMPARE_EQUAL);
    if (comparison == COMPARE_MATCHES)
        return pattern_find(probe->pattern, text);
    if (comparison == COMPARE_FROM_NUMBER)
        return !number_parse_plain(text, &number) || number_compare(&number, &probe->number) >= 0;
    if (comparison == COMPARE_FROM_TEXT)
        return slice_compare(text, operand) >= 0 || !value_is_text(text);
    if (probe->is_numeric && !number_parse(text, &number))
        return false;

    int order =
        probe->is_numeric ? number_compare(&number, &probe->number) : slice_compare(text, operand);
    if (order == 0)
        return comparison == COMPARE_LESS_EQUAL || comparison == COMPARE_GREATER_EQUAL;
    return (order < 0) == (comparison == COMPARE_LESS || comparison == COMPARE_LESS_EQUAL);
}

int predicate_check(const struct predicate *predicate)
{
    struct probe probe;
    int rc = probe_init(&probe, predicate);

    pattern_free(probe.pattern);
    return rc;
}

static int compare_to_column(const struct probe *probe, struct slice family, struct slice qualifier)
{
    int order = slice_compare(probe->family, family);

    return order ? order : slice_compare(probe->qualifier, qualifier);
}

static int compare_probes(const void *a, const void *b)
{
    const struct probe *other = b;

    return compare_to_column(a, other->family, other->qualifier);
}

int filter_init(struct filter *filter, const struct plan *plan)
{
    const struct query *query = plan->query;

    *filter = (struct filter){0};
    filter->probes = mem_array(query->predicate_count + 1, sizeof(*filter->probes));
    if (!filter->probes)
        return -ENOMEM;

    for (size_t i = 0; i < query->predicate_count; i++) {
        int rc = probe_init(&filter->probes[filter->count++], &query->predicates[i]);

        if (rc < 0)
            return rc;
    }
    if (query_is_ordered(query))
        filter->probes[filter->count++] =
            (struct probe){query->order_family, query->order_qualifier};
    qsort(filter->probes, filter->count, sizeof(*filter->probes), compare_probes);
    return query->search.len ? word_filter_open(plan, &filter->words) : 0;
}

void filter_release(struct filter *filter)
{
    for (size_t i = 0; i < filter->count; i++)
        pattern_free(filter->probes[i].pattern);
    free(filter->probes);
    word_filter_close(filter->words);
    buf_release(&filter->order_key);
    *filter = (struct filter){0};
}

static int note_order(struct filter *filter, const struct cell *cell)
{
    buf_clear(&filter->order_key);
    if (cell)
        order_encode_text(&filter->order_key, value_text(cell->value));
    else
        buf_add_byte(&filter->order_key, ORDER_MISSING);
    return buf_status(&filter->order_key);
}

static int see_probes(struct filter *filter, const struct cell *cell)
{
    for (; filter->next < filter->count; filter->next++) {
        const struct probe *probe = &filter->probes[filter->next];
        int order = cell ? compare_to_column(probe, cell->family, cell->qualifier) : -1;
        int rc;

        if (order > 0)
            return VERDICT_OPEN;
        if (probe->predicate) {
            rc = order == 0 ? probe_test(probe, value_text(cell->value)) : false;
            if (rc == false)
                return VERDICT_FAIL;
        } else {
            rc = note_order(filter, order == 0 ? cell : NULL);
        }
        if (rc < 0)
            return rc;
    }
    return VERDICT_PASS;
}

int filter_see(struct filter *filter, const struct cell *cell)
{
    int verdict = see_probes(filter, cell);

    if (!filter->words || verdict < 0 || verdict == VERDICT_FAIL)
        return verdict;

    int holds_all = word_filter_see(filter->words, cell);
    if (holds_all != 0)
        return holds_all < 0 ? holds_all : verdict;
    return cell ? VERDICT_OPEN : VERDICT_FAIL;
}
