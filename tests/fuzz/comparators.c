/* What comparators make of a client's bytes: regular expressions, text and decimals. */
#include "tests/fuzz/target.h"

#include "engine/base/coding.h"
#include "engine/model/value/pattern.h"
#include "serve/filter/big_decimal.h"
#include "serve/filter/java_regex.h"
#include "serve/filter/java_text.h"

static int search(struct slice source, int flags, struct slice text)
{
    struct pattern *pattern = NULL;
    struct buf translated = {0};
    int rc = java_regex_translate(source, flags, &translated);

    if (rc == 0)
        rc = pattern_compile(buf_slice(&translated), &pattern);
    if (rc == 0) {
        pattern_limit_time(pattern, 100);
        rc = pattern_find(pattern, text);
    }
    pattern_free(pattern);
    buf_release(&translated);
    return MIN(rc, 0);
}

/* A byte of flags, a byte for the charset, the comparator's own bytes, a newline and a value. */
static int run_comparators(struct slice input)
{
    struct decoder in = {input};
    int flags = decode_byte(&in);
    enum java_charset charset = decode_byte(&in) % (JAVA_US_ASCII + 1);
    struct slice own, value = in.rest;
    struct buf decoded = {0}, lower = {0};
    int order, opposite;

    slice_cut(&value, '\n', &own);
    if (big_decimal_compare(own, value, &order) == 0) {
        assert_ok(big_decimal_compare(value, own, &opposite));
        assert_int_equal((order > 0) - (order < 0), (opposite < 0) - (opposite > 0));
    }
    assert_ok(java_lower_case(value, &lower));
    assert_ok(java_decode(charset, &value, &decoded));

    int rc = search(own, flags, value);
    buf_release(&decoded);
    buf_release(&lower);
    return rc;
}

static const struct slice examples[] = {
    EXAMPLE("\0\0^(?<n>a|[^b-d\\w]){1,2}\\k<n>\\p{Lu}*+(?i:\\x{e9})\\Q.\\E\\b$\naa\xc3\xa9."),
    EXAMPLE("\106\1(?=\\u00c9)[\\P{Alpha}\\0101]\\R? # no more\n\xe9"),
    {0},
};

const struct target comparators_target = {"comparators", run_comparators, examples};
