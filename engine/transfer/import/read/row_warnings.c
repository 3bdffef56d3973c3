/*
 * Warnings about rows that are imported but look like something else: a comment, a header, a total.
 */
#include <ctype.h>

#include "engine/transfer/import/read/parser.h"
#include "engine/transfer/import/types/number_hint.h"

static bool has_any(struct slice text, int (*is_wanted)(int))
{
    for (size_t i = 0; i < text.len; i++) {
        if (is_wanted((unsigned char)text.data[i]))
            return true;
    }
    return false;
}

static bool starts_with_letter(struct slice field)
{
    for (size_t i = 0; i < field.len; i++) {
        if (!is_blank_byte(field.data[i]))
            return isalpha((unsigned char)field.data[i]);
    }
    return false;
}

static bool is_number_without_digits(struct slice field)
{
    field = slice_trim(field);
    field = slice_tail(field, field.len && (field.data[0] == '-' || field.data[0] == '+'));
    return slice_is_caseless(field, "inf") || slice_is_caseless(field, "infinity") ||
           slice_is_caseless(field, "nan") || slice_is(field, "∞");
}

/* Whether every field could name a column, and none is one more id in a column of ids. */
static bool could_be_names(const struct input_row *row, uint64_t words_of_digits)
{
    size_t width = input_row_width(row);

    for (size_t i = 0; i < width; i++) {
        struct slice field = row->fields[i];
        bool may_have_digits = i < COLUMNS_COMPARED && !(words_of_digits >> i & 1);

        if (i && (field.len == 0 || slice_equal(field, row->fields[i - 1])))
            return false;
        if (has_any(field, isdigit) && !(may_have_digits && starts_with_letter(field)))
            return false;
    }
    return width > 1;
}

/* A word such as EFK is no surprise among codes such as B16 and B19. */
static bool could_be_code(struct slice word, size_t code_length)
{
    return word.len == code_length && !has_any(word, islower);
}

/* Records the row. True if it has a word where there have been only numbers or codes. */
static bool value_kinds_add(struct value_kinds *seen, const struct input_row *row,
                            const struct import_options *options)
{
    bool has_run = seen->rows++ > 1; /* one code is no pattern */
    bool stands_out = false;

    for (size_t i = 0; i < MIN(row->count, COLUMNS_COMPARED); i++) {
        struct slice field = row->fields[i];
        uint64_t bit = UINT64_C(1) << i;

        if (field.len == 0 || (seen->words & seen->words_of_digits & bit))
            continue;

        bool is_word = starts_with_letter(field);
        if (is_word && !(seen->words_of_digits & bit) && has_any(field, isdigit))
            seen->words_of_digits |= bit;
        if (seen->words & bit)
            continue;
        if (!isdigit((unsigned char)field.data[field.len - 1])) {
            if (import_options_is_null(options, field) || is_common_null_marker(field) ||
                is_number_without_digits(field))
                continue;
            seen->words |= bit;
            stands_out |= seen->codes & bit
                              ? has_run && !could_be_code(field, seen->code_lengths[i])
                              : (seen->numbers & bit) != 0;
        } else if (is_word) {
            stands_out |= has_run && (seen->numbers & ~seen->codes & bit);
            seen->codes |= bit;
            seen->code_lengths[i] = (uint8_t)MIN(field.len, UINT8_MAX);
        } else {
            seen->numbers |= bit;
        }
    }
    return stands_out;
}

static bool is_total(struct slice label)
{
    label.len -= slice_ends_with(label, SLICE(":"));
    return slice_is_caseless(label, "total") || slice_is_caseless(label, "totals") ||
           slice_is_caseless(label, "subtotal") || slice_is_caseless(label, "grand total") ||
           slice_is(label, "合计") || slice_is(label, "总计");
}

static bool is_comment(const struct import_parser *parser, const struct input_row *row,
                       bool is_beside_blank)
{
    struct slice first = row->fields[0];

    if (slice_starts_with(first, SLICE("# ")))
        return true;
    if (parser->map.width == 1)
        return is_beside_blank;
    return input_row_width(row) == 1 && (is_beside_blank || memchr(first.data, ' ', first.len));
}

static int report_other_header(struct import_parser *parser, bool is_first)
{
    const char *advice = "a second table needs an import of its own";

    if (parser->options->columns.len)
        advice = "with --columns, --header passes over a file's own";
    else if (is_first)
        advice = "if only titles are above it, give its line with --header";
    parser->delimited.value_kinds = (struct value_kinds){0};
    parser->delimited.is_below_other_header = true;
    for (size_t i = 0; i < parser->map.key_count; i++)
        parser->delimited.other_key_positions[i] =
            parser->matcher.candidates[parser->map.key_sources[i]];
    return notes_add(&parser->notes, WARNING_OTHER_HEADER, one_line(parser->line),
                     "this looks like a header, but is imported as a row; %s", advice);
}

static int report_unusual_row(struct import_parser *parser, const struct input_row *row,
                              enum header_match match)
{
    struct line_range line = one_line(parser->line);
    bool is_first = !parser->delimited.has_rows;
    bool follows_blank =
        parser->line > MAX(parser->delimited.last_line + 1, parser->found.first_line);
    bool is_beside_blank = !is_first && follows_blank && !parser->delimited.followed_blank;
    uint64_t words_of_digits_before = parser->delimited.value_kinds.words_of_digits;
    bool stands_out = value_kinds_add(&parser->delimited.value_kinds, row, parser->options) ||
                      is_beside_blank || (is_first && parser->found.may_be_under_title);

    /* In a double-spaced file, a blank line means nothing. */
    parser->delimited.followed_blank = follows_blank;
    parser->delimited.has_rows = true;

    if (match != MATCH_NONE || (stands_out && could_be_names(row, words_of_digits_before)))
        return report_other_header(parser, is_first);
    if (is_total(row->fields[0]))
        return notes_add(&parser->notes, WARNING_TOTAL, line,
                         "this looks like a row of totals, and is imported like any other");
    if (is_comment(parser, row, is_beside_blank)) {
        parser->uncertainty = UNCERTAIN_LINE;
        return notes_add(&parser->notes, WARNING_COMMENT, line,
                         "this looks like a remark, but is imported as a row");
    }
    if (is_beside_blank || (is_first && follows_blank))
        return notes_add(&parser->notes, NOTE_AFTER_BLANK, line,
                         "the table is taken to go on here, after a blank line");
    return 0;
}

/* Whether the row is one field, which another separator would divide into just enough. */
static bool has_other_separator(const struct import_parser *parser, const struct input_row *row)
{
    if (parser->map.width == 1 || row->has_quotes || input_row_width(row) != 1)
        return false;
    for (const char *separator = USUAL_SEPARATORS; *separator; separator++) {
        struct slice rest = row->fields[0], piece;
        size_t count = 1;

        while (slice_cut(&rest, *separator, &piece))
            count++;
        if (count == parser->map.width)
            return true;
    }
    return false;
}

/* Any extra fields are empty by now, but an unquoted separator may have shifted the values. */
static int report_width(struct import_parser *parser, const struct input_row *row)
{
    size_t usual = MAX(parser->found.usual_count, parser->map.width);

    if (parser->options->ragged || parser->rules.is_importtsv)
        usual = MIN(row->count, parser->delimited.header_count);
    if (row->count != usual)
        parser->uncertainty = UNCERTAIN_LINE;
    else if (parser->options->ragged && row->count < parser->map.width)
        parser->uncertainty = MAX(parser->uncertainty, UNCERTAIN_KEY);
    if (row->count != usual)
        return notes_add(&parser->notes, WARNING_ODD_WIDTH, one_line(parser->line),
                         "it has %zu fields where other lines have %zu, so its values may be in "
                         "the wrong columns; a value that holds the separator needs quotes",
                         row->count, usual);
    if (row->count > parser->delimited.header_count &&
        !notes_have(&parser->notes, WARNING_WIDE_ROWS))
        return notes_add(&parser->notes, WARNING_WIDE_ROWS, one_line(parser->line),
                         "from here on lines have %zu fields, but there are %zu names; the last "
                         "fields are empty, and are left out",
                         row->count, parser->delimited.header_count);
    return 0;
}

/* As in 9.50"Boots, low", where the separator before the quote is missing. */
static bool has_split_quotes(const struct input_row *row)
{
    bool is_open = false;

    for (size_t i = 0; i < row->count && row->has_bare_quotes; i++) {
        struct slice field = row->fields[i];
        const char *quote = field.len ? memchr(field.data, '"', field.len) : NULL;

        if (is_open && slice_ends_with(field, SLICE("\"")))
            return true;
        is_open |= quote && quote + 1 < field.data + field.len && quote[1] != ' ';
    }
    return false;
}

int row_warnings_report(struct import_parser *parser, const struct input_row *row,
                        enum header_match match)
{
    struct notes *notes = &parser->notes;
    int rc = report_width(parser, row);

    if (rc < 0 || parser->map.is_exported)
        return rc;
    rc = report_unusual_row(parser, row, match);
    if (parser->delimited.is_below_other_header)
        parser->uncertainty = UNCERTAIN_LINE;
    if (rc == 0 && row->count < parser->map.width && has_other_separator(parser, row))
        rc = notes_add(notes, WARNING_OTHER_SEPARATOR, one_line(parser->line),
                       "this seems to have another separator, but is imported as one field");
    if (rc == 0 && row->has_quotes && parser->found.dialect.quoting == QUOTING_LENIENT &&
        !notes_have(notes, NOTE_QUOTES))
        rc = notes_add(notes, NOTE_QUOTES, one_line(parser->line),
                       "quotes around a field are read as in CSV (--format raw-tsv keeps them)");
    if (rc == 0 && parser->found.dialect.quoting == QUOTING_STRICT && has_split_quotes(row)) {
        parser->uncertainty = UNCERTAIN_LINE;
        rc = notes_add(notes, WARNING_SPLIT_QUOTES, one_line(parser->line),
                       "a quote opens within one field and closes in another; both are stored as "
                       "data, and a separator may be missing before the first");
    }
    if (rc == 0 && input_row_is_spaced(row)) {
        if (parser->map.key_count > 1 || parser->map.key_sources[0] > 0)
            parser->uncertainty = MAX(parser->uncertainty, UNCERTAIN_KEY);
        rc = notes_add(notes, WARNING_SPACES, one_line(parser->line),
                       "the space after each separator is stored as part of the value, so ' 12' "
                       "is not a number");
    }
    return rc;
}
