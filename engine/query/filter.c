#include "engine/query/filter.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include "engine/base/task.h"
#include "engine/query/text.h"

enum {
    PATTERN_HEAP_KIB = 64 * KIB,
    FIRST_WINDOW = KIB,
    QUICK_WINDOW_US = 20000,
};

struct probe {
    struct slice family;
    struct slice qualifier;
    const struct predicate *predicate; /* NULL for the order's column */

    bool is_numeric;
    struct number number;

    pcre2_code *pattern;
    pcre2_match_data *match;
    pcre2_match_context *limits;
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

static PCRE2_SPTR pattern_bytes(struct slice s)
{
    return (PCRE2_SPTR)(s.len ? s.data : "");
}

static int refuse_pattern(struct slice pattern, const char *problem, int code)
{
    PCRE2_UCHAR reason[256];

    pcre2_get_error_message(code, reason, sizeof(reason));
    return fail(EINVAL, "the pattern '%.*s' %s: %s", SLICE_ARG(pattern), problem, (char *)reason);
}

static int compile_pattern(struct probe *probe, struct slice pattern)
{
    /* A pattern that is itself binary matches bytes rather than characters. */
    uint32_t options = value_is_text(pattern) ? PCRE2_UTF | PCRE2_MATCH_INVALID_UTF : 0;
    PCRE2_SIZE offset;
    int code;

    probe->pattern = pcre2_compile(pattern_bytes(pattern), pattern.len,
                                   options | PCRE2_USE_OFFSET_LIMIT, &code, &offset, NULL);
    if (!probe->pattern)
        return refuse_pattern(pattern, "is not valid PCRE2", code);
    pcre2_jit_compile(probe->pattern, PCRE2_JIT_COMPLETE); /* failing that, it is interpreted */

    probe->match = pcre2_match_data_create(1, NULL);
    probe->limits = pcre2_match_context_create(NULL);
    if (!probe->match || !probe->limits)
        return fail(ENOMEM, "out of memory");
    pcre2_set_heap_limit(probe->limits, PATTERN_HEAP_KIB);
    return 0;
}

static int probe_init(struct probe *probe, const struct predicate *predicate)
{
    *probe = (struct probe){predicate->family, predicate->qualifier, predicate};
    if (predicate->comparison == COMPARE_MATCHES)
        return compile_pattern(probe, predicate->operand);
    probe->is_numeric = number_parse(predicate->operand, &probe->number);
    return 0;
}

static void probe_release(struct probe *probe)
{
    pcre2_code_free(probe->pattern);
    pcre2_match_data_free(probe->match);
    pcre2_match_context_free(probe->limits);
}

/* 1 if a match starts anywhere from `first` to `last`. It may run past them. */
static int match_between(const struct probe *probe, struct slice text, size_t first, size_t last)
{
    pcre2_set_offset_limit(probe->limits, last);

    int rc = pcre2_match(probe->pattern, pattern_bytes(text), text.len, first, 0, probe->match,
                         probe->limits);
    if (rc == PCRE2_ERROR_JIT_STACKLIMIT)
        rc = pcre2_match(probe->pattern, pattern_bytes(text), text.len, first, PCRE2_NO_JIT,
                         probe->match, probe->limits);
    if (rc < 0 && rc != PCRE2_ERROR_NOMATCH)
        return refuse_pattern(probe->predicate->operand, "needs to backtrack less", rc);
    return rc >= 0;
}

/* \G and the (*VERBS) mean something else in a search that resumes. */
static bool can_resume(struct slice pattern)
{
    return !memmem(pattern_bytes(pattern), pattern.len, "\\G", 2) &&
           !memmem(pattern_bytes(pattern), pattern.len, "(*", 2);
}

/*
 * PCRE2 limits backtracking, but a pattern that reads far ahead from every byte can still take
 * hours. So a long text is searched a window of starts at a time, with a look at the task between.
 */
static int match_pattern(const struct probe *probe, struct slice text)
{
    size_t window = FIRST_WINDOW;
    int rc = 0;

    if (text.len <= window || !can_resume(probe->predicate->operand))
        return match_between(probe, text, 0, text.len);

    task_will_block();
    for (size_t first = 0, last; rc == 0 && first < text.len; first = last) {
        int64_t started_us = steady_now_us();

        last = MIN(first + window, text.len);
        for (int i = 0; i < 3 && last < text.len && (text.data[last] & 0xc0) == 0x80; i++)
            last++; /* to the start of a character */
        rc = match_between(probe, text, first, last);
        if (rc == 0)
            rc = task_check();
        window = steady_now_us() - started_us < QUICK_WINDOW_US ? window * 2 : window / 2 + 1;
    }
    return rc;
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
        return match_pattern(probe, text);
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

    probe_release(&probe);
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
        probe_release(&filter->probes[i]);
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
