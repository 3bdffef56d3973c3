/* Reads the pieces of a java.util.regex pattern: quoting, comments, escapes, numbers and names. */
#pragma once

#include "engine/base/buf.h"

/* The flags of Java's Pattern. */
enum {
    UNIX_LINES = 1,
    CASE_INSENSITIVE = 2,
    COMMENTS = 4,
    MULTILINE = 8,
    LITERAL = 16,
    DOTALL = 32,
    UNICODE_CASE = 64,
    CANON_EQ = 128,
    UNICODE_CHARACTER_CLASS = 256,
};

enum {
    CHAR_MAX_UNICODE = 0x10ffff,
    AT_END = -1,
    NO_CHAR = -2, /* an escape that stands for something other than one character */
};

struct regex_parser {
    struct slice rest;
    struct buf *out;
    int flags;
    bool is_quoting; /* between \Q and \E */
    int groups, depth;
    int rc; /* the first failure, after which the pattern seems to end */
};

void regex_give_up(struct regex_parser *in, int rc);
void regex_refuse(struct regex_parser *in, const char *construct);
void regex_malformed(struct regex_parser *in, const char *problem);

bool regex_next_is_in(const struct regex_parser *in, const char *bytes);

/* Passes over \Q, \E, and with COMMENTS what that ignores. */
void regex_skip_noise(struct regex_parser *in);

/* Whether the text was next. The second is for text that has a meaning unless it is quoted. */
bool regex_take(struct regex_parser *in, const char *text);
bool regex_take_syntax(struct regex_parser *in, const char *text);

int32_t regex_take_char(struct regex_parser *in);

/* After a backslash. With NO_CHAR, it has taken nothing. */
int32_t regex_take_escaped_char(struct regex_parser *in);

/* It takes no digit that would make the number larger than `max`. */
int32_t regex_take_number(struct regex_parser *in, int base, int digits_min, int digits_max,
                          int32_t max);

struct slice regex_take_name(struct regex_parser *in, char end);
