#include "engine/query/value/pattern.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include "engine/base/mem.h"
#include "engine/base/task.h"
#include "engine/query/value/text.h"

enum {
    HEAP_KIB = 64 * KIB,
    FIRST_WINDOW = KIB,
    QUICK_WINDOW_US = 20000,
};

struct pattern {
    struct slice source;
    pcre2_code *code;
    pcre2_match_data *match;
    pcre2_match_context *limits;
};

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

int pattern_compile(struct slice source, struct pattern **compiled)
{
    /* A pattern that is itself binary matches bytes rather than characters. */
    uint32_t options = value_is_text(source) ? PCRE2_UTF | PCRE2_MATCH_INVALID_UTF : 0;
    struct pattern *pattern = mem_zalloc(sizeof(*pattern));
    PCRE2_SIZE offset;
    int problem;

    *compiled = pattern;
    if (!pattern)
        return -ENOMEM;
    pattern->source = source;
    pattern->code = pcre2_compile(pattern_bytes(source), source.len,
                                  options | PCRE2_USE_OFFSET_LIMIT, &problem, &offset, NULL);
    if (!pattern->code)
        return refuse_pattern(source, "is not valid PCRE2", problem);
    pcre2_jit_compile(pattern->code, PCRE2_JIT_COMPLETE); /* failing that, it is interpreted */

    pattern->match = pcre2_match_data_create(1, NULL);
    pattern->limits = pcre2_match_context_create(NULL);
    if (!pattern->match || !pattern->limits)
        return fail(ENOMEM, "out of memory");
    pcre2_set_heap_limit(pattern->limits, HEAP_KIB);
    return 0;
}

void pattern_free(struct pattern *pattern)
{
    if (!pattern)
        return;
    pcre2_code_free(pattern->code);
    pcre2_match_data_free(pattern->match);
    pcre2_match_context_free(pattern->limits);
    free(pattern);
}

/* 1 if a match starts anywhere from `first` to `last`. It may run past them. */
static int match_between(struct pattern *pattern, struct slice text, size_t first, size_t last)
{
    pcre2_set_offset_limit(pattern->limits, last);

    int rc = pcre2_match(pattern->code, pattern_bytes(text), text.len, first, 0, pattern->match,
                         pattern->limits);
    if (rc == PCRE2_ERROR_JIT_STACKLIMIT)
        rc = pcre2_match(pattern->code, pattern_bytes(text), text.len, first, PCRE2_NO_JIT,
                         pattern->match, pattern->limits);
    if (rc < 0 && rc != PCRE2_ERROR_NOMATCH)
        return refuse_pattern(pattern->source, "needs to backtrack less", rc);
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
int pattern_find(struct pattern *pattern, struct slice text)
{
    size_t window = FIRST_WINDOW;
    int rc = 0;

    if (text.len <= window || !can_resume(pattern->source))
        return match_between(pattern, text, 0, text.len);

    task_will_block();
    for (size_t first = 0, last; rc == 0 && first < text.len; first = last) {
        int64_t started_us = steady_now_us();

        last = MIN(first + window, text.len);
        for (int i = 0; i < 3 && last < text.len && (text.data[last] & 0xc0) == 0x80; i++)
            last++; /* to the start of a character */
        rc = match_between(pattern, text, first, last);
        if (rc == 0)
            rc = task_check();
        window = steady_now_us() - started_us < QUICK_WINDOW_US ? window * 2 : window / 2 + 1;
    }
    return rc;
}
