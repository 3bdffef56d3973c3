#include "serve/filter/java_regex_syntax.h"

#include <ctype.h>

#include "serve/filter/java_text.h"
#include "serve/rpc/exception.h"

void regex_give_up(struct regex_parser *in, int rc)
{
    in->rc = rc;
    in->rest.len = 0;
}

void regex_refuse(struct regex_parser *in, const char *construct)
{
    if (in->rc == 0)
        regex_give_up(in, fail(E_DO_NOT_RETRY, "rowfs does not support %s", construct));
}

void regex_malformed(struct regex_parser *in, const char *problem)
{
    if (in->rc == 0)
        regex_give_up(in, fail(E_DO_NOT_RETRY, "%s", problem));
}

bool regex_take(struct regex_parser *in, const char *text)
{
    bool is_next = slice_starts_with(in->rest, slice_str(text));

    if (is_next)
        in->rest = slice_tail(in->rest, strlen(text));
    return is_next;
}

int32_t regex_take_char(struct regex_parser *in)
{
    return in->rest.len ? java_take_char(&in->rest) : AT_END;
}

bool regex_next_is_in(const struct regex_parser *in, const char *bytes)
{
    return in->rest.len && in->rest.data[0] && strchr(bytes, in->rest.data[0]);
}

/* What ends it is left to be read. In Java, NUL does too. */
static void skip_comment(struct regex_parser *in)
{
    for (struct slice rest = in->rest; rest.len; in->rest = rest) {
        int32_t c = java_take_char(&rest);
        bool ends_line = c == '\r' || c == 0x85 || c == 0x2028 || c == 0x2029;

        if (c == '\0' || c == '\n' || (ends_line && !(in->flags & UNIX_LINES)))
            return;
    }
}

void regex_skip_noise(struct regex_parser *in)
{
    for (;;) {
        if (!(in->flags & LITERAL) && regex_take(in, in->is_quoting ? "\\E" : "\\Q")) {
            in->is_quoting = !in->is_quoting;
        } else if (in->is_quoting || !(in->flags & COMMENTS) ||
                   !regex_next_is_in(in, "# \t\n\v\f\r")) {
            return;
        } else if (regex_take_char(in) == '#') {
            skip_comment(in);
        }
    }
}

bool regex_take_syntax(struct regex_parser *in, const char *text)
{
    regex_skip_noise(in);
    return !in->is_quoting && regex_take(in, text);
}

int32_t regex_take_number(struct regex_parser *in, int base, int digits_min, int digits_max,
                          int32_t max)
{
    int64_t number = 0;
    int digits = 0;

    for (; digits < digits_max && in->rest.len && isxdigit((uint8_t)in->rest.data[0]); digits++) {
        int c = tolower((uint8_t)in->rest.data[0]);
        int digit = isdigit(c) ? c - '0' : c - 'a' + 10;

        if (digit >= base || number * base + digit > max)
            break;
        number = number * base + digit;
        regex_take_char(in);
    }
    if (digits < digits_min)
        regex_malformed(in, "a number is malformed");
    return (int32_t)number;
}

struct slice regex_take_name(struct regex_parser *in, char end)
{
    struct slice name;

    if (!slice_cut(&in->rest, end, &name) || name.len == 0)
        regex_malformed(in, "a name is empty or not closed");
    for (size_t i = 0; i < name.len; i++) {
        if (!isalnum((uint8_t)name.data[i]) && name.data[i] != '_' && name.data[i] != '=')
            regex_malformed(in, "a name must consist of letters and digits");
    }
    return name;
}

static int32_t take_utf16(struct regex_parser *in)
{
    int32_t c = regex_take_number(in, 16, 4, 4, 0xffff);

    if (c < 0xd800 || c > 0xdbff || !regex_take(in, "\\u"))
        return c;

    int32_t low = regex_take_number(in, 16, 4, 4, 0xffff);
    return low >= 0xdc00 && low <= 0xdfff ? 0x10000 + ((c - 0xd800) << 10) + (low - 0xdc00) : c;
}

int32_t regex_take_escaped_char(struct regex_parser *in)
{
    static const char letters[] = "tnrfae";

    if (regex_next_is_in(in, letters))
        return "\t\n\r\f\a\033"[strchr(letters, regex_take_char(in)) - letters];
    if (regex_take(in, "0"))
        return regex_take_number(in, 8, 1, 3, 0377);
    if (regex_take(in, "u"))
        return take_utf16(in);
    if (regex_take(in, "x{")) {
        int32_t c = regex_take_number(in, 16, 1, INT32_MAX, CHAR_MAX_UNICODE);

        if (!regex_take(in, "}"))
            regex_malformed(in, "\\x{ is not closed, or its number is too large");
        return c;
    }
    if (regex_take(in, "x"))
        return regex_take_number(in, 16, 2, 2, 0xff);

    bool is_control = regex_take(in, "c");
    if (in->rest.len == 0) {
        regex_malformed(in, "it ends within an escape");
        return 0;
    }
    if (is_control)
        return regex_take_char(in) ^ 64;
    return isalnum((uint8_t)in->rest.data[0]) ? NO_CHAR : regex_take_char(in);
}
