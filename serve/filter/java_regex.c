/*
 * The two dialects look alike, but differ in what \w, \b, ".", "^", "$" and ignoring case mean. So
 * nothing is passed through: the pattern is parsed, and each item is spelled out for the flags that
 * are in force where it stands.
 */
#include "serve/filter/java_regex.h"

#include <ctype.h>

#include "engine/base/mem.h"
#include "serve/filter/java_regex_syntax.h"
#include "serve/rpc/exception.h"

#define FLAG_LETTERS "dixm.sucU" /* by bit of the flags; LITERAL has none */

enum {
    REGEX_BYTES_MAX = 64 * KIB,
    GROUP_DEPTH_MAX = 100,
};

#define LINE_ENDS "\\n\\r\\x85\\x{2028}\\x{2029}"
#define NOT_IN_CRLF "(?!(?<=\\r)\\n)"
#define WORD "[\\p{L}\\p{Nd}\\p{Mn}_]"

static void emit(struct regex_parser *in, const char *text)
{
    buf_add_str(in->out, text);
}

/* Characters, and sets of them. */

static void emit_code(struct regex_parser *in, int32_t c)
{
    if (c >= 0xd800 && c <= 0xdfff)
        regex_refuse(in, "half of a surrogate pair");
    buf_printf(in->out, c < 0x80 && isalnum(c) ? "%c" : "\\x{%x}", c);
}

static void emit_plain_range(struct regex_parser *in, int32_t low, int32_t high)
{
    if (low <= high)
        emit_code(in, low);
    if (low < high) {
        emit(in, "-");
        emit_code(in, high);
    }
}

/* Without UNICODE_CASE, only ASCII letters have another case. With it, PCRE2 does the folding. */
static int case_rule(const struct regex_parser *in)
{
    return in->flags & CASE_INSENSITIVE ? in->flags & (CASE_INSENSITIVE | UNICODE_CASE) : 0;
}

static void emit_range(struct regex_parser *in, int32_t low, int32_t high)
{
    emit_plain_range(in, low, high);
    if (case_rule(in) == CASE_INSENSITIVE) {
        emit_plain_range(in, MAX(low, 'A') + 32, MIN(high, 'Z') + 32);
        emit_plain_range(in, MAX(low, 'a') - 32, MIN(high, 'z') - 32);
    }
}

static void emit_literal(struct regex_parser *in, int32_t c)
{
    if (case_rule(in) == CASE_INSENSITIVE && c < 0x80 && isalpha(c))
        buf_printf(in->out, "[%c%c]", c, c ^ 32);
    else
        emit_code(in, c);
}

/* The inside of a class, for ASCII characters that pass a test of the C locale, or for all others.
 */
static void emit_ascii_set(struct regex_parser *in, int (*has)(int c), bool is_negated)
{
    for (int low = 0, end; low < 0x80; low = end) {
        for (end = low + 1; end < 0x80 && !has(end) == !has(low);)
            end++;
        if (!has(low) == is_negated)
            emit_plain_range(in, low, end - 1);
    }
    if (is_negated)
        emit_plain_range(in, 0x80, CHAR_MAX_UNICODE);
}

static int is_word_char(int c)
{
    return isalnum(c) || c == '_';
}

static bool is_category(struct slice name)
{
    return name.len && name.len <= 2 && strchr("CLMNPSZ", name.data[0]) &&
           (name.len == 1 || islower((uint8_t)name.data[1]));
}

static void parse_property(struct regex_parser *in, bool is_negated)
{
    static const struct {
        const char *name;
        int (*has)(int c);
    } posix[] = {
        {"Alnum", isalnum},   {"Alpha", isalpha}, {"ASCII", isascii}, {"Blank", isblank},
        {"Cntrl", iscntrl},   {"Digit", isdigit}, {"Graph", isgraph}, {"Lower", islower},
        {"Print", isprint},   {"Punct", ispunct}, {"Space", isspace}, {"Upper", isupper},
        {"XDigit", isxdigit},
    };
    struct slice name = slice_head(in->rest, MIN(in->rest.len, 1));

    if (regex_take(in, "{"))
        name = regex_take_name(in, '}');
    else
        regex_take_char(in);
    for (size_t i = 0; i < ARRAY_SIZE(posix); i++) {
        bool has_case = posix[i].has == islower || posix[i].has == isupper;

        if (slice_is(name, posix[i].name)) {
            emit_ascii_set(in, has_case && case_rule(in) ? isalpha : posix[i].has, is_negated);
            return;
        }
    }

    struct slice category = slice_tail(name, slice_starts_with(name, SLICE("Is")) ? 2 : 0);
    if (case_rule(in) &&
        (slice_is(category, "Ll") || slice_is(category, "Lu") || slice_is(category, "Lt")))
        category = SLICE("L&");
    else if (!is_category(category) && in->rc == 0)
        regex_give_up(in,
                      fail(E_DO_NOT_RETRY, "rowfs does not support \\p{%.*s}", SLICE_ARG(name)));
    buf_printf(in->out, "\\%c{%.*s}", is_negated ? 'P' : 'p', SLICE_ARG(category));
}

/* After a backslash. It gives the inside of a class. */
static void parse_escaped_set(struct regex_parser *in)
{
    int32_t letter = regex_take_char(in);

    if (letter == 'd' || letter == 'D')
        emit_ascii_set(in, isdigit, letter == 'D');
    else if (letter == 's' || letter == 'S')
        emit_ascii_set(in, isspace, letter == 'S');
    else if (letter == 'w' || letter == 'W')
        emit_ascii_set(in, is_word_char, letter == 'W');
    else if (letter == 'p' || letter == 'P')
        parse_property(in, letter == 'P');
    else if (letter == 'h' || letter == 'H' || letter == 'v' || letter == 'V')
        buf_printf(in->out, "\\%c", letter);
    else if (in->rc == 0)
        regex_give_up(in, fail(E_DO_NOT_RETRY, "rowfs does not support \\%c there", letter));
}

static int32_t take_class_char(struct regex_parser *in, bool ends_range)
{
    if (regex_take_syntax(in, "["))
        regex_refuse(in, "a character class within another");
    if (regex_take_syntax(in, "&&"))
        regex_refuse(in, "&& in a character class");
    if (in->rest.len == 0)
        regex_malformed(in, "a character class is not closed");
    if (!regex_take_syntax(in, "\\"))
        return regex_take_char(in);

    /* Beside a dash, \v keeps its meaning from before Java 8. */
    if ((ends_range || slice_starts_with(in->rest, SLICE("v-"))) && regex_take(in, "v"))
        return '\v';
    return regex_take_escaped_char(in);
}

/* A dash before the closing bracket stands for itself. */
static bool take_range_dash(struct regex_parser *in)
{
    regex_skip_noise(in);
    return !slice_starts_with(in->rest, SLICE("-]")) && regex_take_syntax(in, "-");
}

/* Java does not fold sets such as \W, so while PCRE2 folds, each member is a class by itself. */
static void parse_class(struct regex_parser *in)
{
    bool is_split = case_rule(in) & UNICODE_CASE;
    bool is_negated = regex_take(in, "^");

    if (is_split)
        emit(in, is_negated ? "(?:(?!(?!)" : "(?:(?=(?!)");
    else
        emit(in, is_negated ? "[^" : "[");
    do {
        int32_t low = take_class_char(in, false);
        int32_t high = low != NO_CHAR && take_range_dash(in) ? take_class_char(in, true) : low;

        if (high < low)
            regex_malformed(in, "a range of characters is malformed");
        if (is_split)
            emit(in, low == NO_CHAR ? "|(?-i:[" : "|(?:[");
        if (low == NO_CHAR)
            parse_escaped_set(in);
        else if (in->rc == 0)
            emit_range(in, low, high);
        if (is_split)
            emit(in, "])");
    } while (in->rc == 0 && !regex_take_syntax(in, "]"));
    emit(in, is_split ? ").)" : "]");
}

/* Anchors and references. */

static const char *start_anchor(int flags)
{
    if (!(flags & MULTILINE))
        return "(?:\\A)";
    return flags & UNIX_LINES ? "(?:(?<![^\\n])(?!\\z))"
                              : "(?:(?<![^" LINE_ENDS "])" NOT_IN_CRLF "(?!\\z))";
}

static const char *end_anchor(int flags)
{
    if (flags & MULTILINE)
        return flags & UNIX_LINES ? "(?:(?![^\\n]))" : "(?:(?![^" LINE_ENDS "])" NOT_IN_CRLF ")";
    return flags & UNIX_LINES ? "(?:(?=\\n?\\z))"
                              : "(?:(?=(?:\\r\\n|[" LINE_ENDS "])?\\z)" NOT_IN_CRLF ")";
}

static const char *any_char(int flags)
{
    if (flags & DOTALL)
        return ".";
    return flags & UNIX_LINES ? "[^\\n]" : "[^" LINE_ENDS "]";
}

static void parse_back_reference(struct regex_parser *in)
{
    if (case_rule(in) == CASE_INSENSITIVE)
        regex_refuse(in, "a back reference with CASE_INSENSITIVE but not UNICODE_CASE");
    if (regex_take(in, "k<")) {
        struct slice name = regex_take_name(in, '>');

        buf_printf(in->out, "\\k<%.*s>", SLICE_ARG(name));
    } else {
        buf_printf(in->out, "\\g{%d}", regex_take_number(in, 10, 1, INT32_MAX, MAX(in->groups, 9)));
    }
}

static void parse_escape(struct regex_parser *in)
{
    int32_t c = regex_take_escaped_char(in);

    if (c != NO_CHAR) {
        emit_literal(in, c);
    } else if (regex_next_is_in(in, "123456789k")) {
        parse_back_reference(in);
    } else if (regex_take(in, "A") || regex_take(in, "G")) {
        emit(in, start_anchor(0));
    } else if (regex_take(in, "Z")) {
        emit(in, end_anchor(in->flags & ~MULTILINE));
    } else if (regex_take(in, "z")) {
        emit(in, "(?:\\z)");
    } else if (regex_take(in, "b{g}")) {
        regex_refuse(in, "\\b{g}");
    } else if (regex_take(in, "b")) {
        emit(in, "(?:(?<=" WORD ")(?!" WORD ")|(?<!" WORD ")(?=" WORD "))");
    } else if (regex_take(in, "B")) {
        emit(in, "(?:(?<=" WORD ")(?=" WORD ")|(?<!" WORD ")(?!" WORD "))");
    } else if (regex_take(in, "R")) {
        emit(in, "(?:\\r\\n|\\v)");
    } else {
        bool is_folding = case_rule(in) & UNICODE_CASE;

        emit(in, is_folding ? "(?-i:[" : "[");
        parse_escaped_set(in);
        emit(in, is_folding ? "])" : "]");
    }
}

/* Groups and sequences. */

static void set_flags(struct regex_parser *in, int flags)
{
    bool folded = case_rule(in) & UNICODE_CASE;

    if (flags & CANON_EQ)
        regex_refuse(in, "the flag CANON_EQ");
    if (flags & UNICODE_CHARACTER_CLASS)
        regex_refuse(in, "the flag UNICODE_CHARACTER_CLASS");
    in->flags = flags;
    if (folded != !!(case_rule(in) & UNICODE_CASE))
        emit(in, folded ? "(?-i)" : "(?i)");
}

static int take_flag_letters(struct regex_parser *in)
{
    int flags = 0;

    while (regex_next_is_in(in, "dixmsucU"))
        flags |= 1 << (strchr(FLAG_LETTERS, regex_take_char(in)) - FLAG_LETTERS);
    return flags;
}

/* After "(". False if it only set flags, which then last to the end of the enclosing group. */
static bool open_group(struct regex_parser *in)
{
    static const char *const kinds[] = {"?=", "?!", "?<=", "?<!", "?>"};

    regex_skip_noise(in);
    for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
        if (regex_take_syntax(in, kinds[i])) {
            buf_printf(in->out, "(%s", kinds[i]);
            return true;
        }
    }
    if (regex_take_syntax(in, "?<")) {
        struct slice name = regex_take_name(in, '>');

        buf_printf(in->out, "(?<%.*s>", SLICE_ARG(name));
        in->groups++;
        return true;
    }
    if (!regex_take_syntax(in, "?")) {
        emit(in, "(");
        in->groups++;
        return true;
    }

    int flags = in->flags | take_flag_letters(in);
    if (regex_take(in, "-"))
        flags &= ~take_flag_letters(in);

    bool has_body = regex_take(in, ":");
    if (has_body)
        emit(in, "(?:");
    else if (!regex_take(in, ")"))
        regex_malformed(in, "a group is of an unknown kind");
    set_flags(in, flags);
    return has_body;
}

static void parse_repetition(struct regex_parser *in)
{
    regex_skip_noise(in);
    if (in->is_quoting || !regex_next_is_in(in, "*+?{"))
        return;
    if (regex_take(in, "{")) {
        buf_printf(in->out, "{%d", regex_take_number(in, 10, 1, INT32_MAX, INT32_MAX));
        if (regex_take(in, ","))
            emit(in, ",");
        if (regex_next_is_in(in, "0123456789"))
            buf_printf(in->out, "%d", regex_take_number(in, 10, 1, INT32_MAX, INT32_MAX));
        if (!regex_take(in, "}"))
            regex_malformed(in, "a count is not closed");
        emit(in, "}");
    } else {
        buf_add_byte(in->out, regex_take_char(in));
    }
    if (regex_take_syntax(in, "?"))
        emit(in, "?");
    else if (regex_take_syntax(in, "+"))
        emit(in, "+");
}

static void parse_alternatives(struct regex_parser *in, bool is_in_group);

/* These two return whether what they read can be repeated. */

static bool parse_group(struct regex_parser *in)
{
    int outer_flags = in->flags;

    if (!open_group(in))
        return false;
    if (++in->depth > GROUP_DEPTH_MAX)
        regex_refuse(in, "groups that are nested over 100 deep");
    parse_alternatives(in, true);
    emit(in, ")");
    in->depth--;
    in->flags = outer_flags;
    return true;
}

static bool parse_item(struct regex_parser *in)
{
    if (regex_take_syntax(in, "("))
        return parse_group(in);
    if (regex_take_syntax(in, "[")) {
        parse_class(in);
    } else if (regex_take_syntax(in, "\\")) {
        parse_escape(in);
    } else if (regex_take_syntax(in, ".")) {
        emit(in, any_char(in->flags));
    } else if (regex_take_syntax(in, "^")) {
        emit(in, start_anchor(in->flags));
    } else if (regex_take_syntax(in, "$")) {
        emit(in, end_anchor(in->flags));
    } else if (!in->is_quoting && regex_next_is_in(in, "*+?{")) {
        regex_refuse(in, "a repetition of nothing, or of another repetition");
    } else {
        emit_literal(in, regex_take_char(in));
    }
    return true;
}

static void parse_alternatives(struct regex_parser *in, bool is_in_group)
{
    while (!regex_take_syntax(in, ")")) {
        if (in->rest.len == 0) {
            if (is_in_group)
                regex_malformed(in, "a group is not closed");
            return;
        }
        if (regex_take_syntax(in, "|"))
            emit(in, "|");
        else if (parse_item(in))
            parse_repetition(in);
    }
    if (!is_in_group)
        regex_malformed(in, "a ) closes no group");
}

int java_regex_translate(struct slice pattern, int flags, struct buf *out)
{
    struct regex_parser in = {pattern, out, .is_quoting = flags & LITERAL};

    if (pattern.len > REGEX_BYTES_MAX)
        return fail(E_DO_NOT_RETRY, "it is longer than %d bytes", REGEX_BYTES_MAX);

    emit(&in, "(?s)");
    set_flags(&in, flags);
    parse_alternatives(&in, false);
    return in.rc < 0 ? in.rc : buf_status(out);
}
