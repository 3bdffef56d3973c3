#include "engine/transfer/import/detect/input_row.h"

#include "engine/base/error.h"
#include "engine/base/mem.h"

/* How far to look for a closing quote in TSV, before treating the opening one as data. */
#define LENIENT_REACH (32 * MIB)

enum field_status {
    FIELD_DONE,
    FIELD_NEEDS_MORE,
    FIELD_UNCLOSED,
    FIELD_RUNS_ON,
};

static bool ends_field(char c, char separator)
{
    return c == '\n' || c == '\r' || (c == separator && c);
}

static size_t bare_length(struct slice text, char separator)
{
    size_t len = 0;

    while (len < text.len && !ends_field(text.data[len], separator))
        len++;
    return len;
}

static size_t skip_padding(struct slice text, size_t at, struct input_dialect dialect)
{
    while (dialect.pads_quotes && at < text.len && text.data[at] == ' ')
        at++;
    return at;
}

/*
 * `len` is passed as the offset of the opening quote, and returns that of the field's end or error.
 */
static enum field_status measure_quoted(struct slice text, struct input_dialect dialect,
                                        bool at_end, size_t *len)
{
    for (++*len;; ++*len) {
        const char *quote = memchr(text.data + *len, '"', text.len - *len);

        *len = quote ? (size_t)(quote - text.data) + 1 : text.len;
        if (*len < text.len && text.data[*len] == '"')
            continue;
        *len = skip_padding(text, *len, dialect);
        if (*len == text.len)
            return !at_end ? FIELD_NEEDS_MORE : quote ? FIELD_DONE : FIELD_UNCLOSED;
        return ends_field(text.data[*len], dialect.separator) ? FIELD_DONE : FIELD_RUNS_ON;
    }
}

static int unquote(struct input_row *row, struct slice *field)
{
    struct slice quoted = slice_trim(*field);
    struct slice inner = slice_of(quoted.data + 1, quoted.len - 2);
    size_t quotes = 0;

    for (size_t i = 0; i < inner.len; i++) {
        char c = inner.data[i];

        quotes += c == '"';
        row->line_count += c == '\n' || (c == '\r' && inner.data[i + 1] != '\n');
    }
    row->has_quotes = true;
    row->padded_count += row->count && field->data[0] == ' ';
    *field = inner;
    if (quotes == 0)
        return 0;

    char *to = arena_alloc(&row->unquoted, inner.len);
    if (!to)
        return -ENOMEM;
    *field = slice_of(to, inner.len - quotes / 2);
    for (size_t i = 0; i < inner.len; i += inner.data[i] == '"' ? 2 : 1)
        *to++ = inner.data[i];
    return 0;
}

static int add_field(struct input_row *row, struct slice field)
{
    if (row->count == row->capacity &&
        array_reserve(row->fields, row->capacity, row->count + 1) < 0)
        return -ENOMEM;
    row->fields[row->count++] = field;
    return 0;
}

/* The row's content is the first `len` bytes of `text`. */
static int end_row(struct input_row *row, struct slice text, size_t len, bool at_end)
{
    struct slice rest = slice_tail(text, len);

    if (!at_end && (rest.len == 0 || slice_equal(rest, SLICE("\r"))))
        return 0;
    row->has_line_end = rest.len > 0;
    row->text = slice_head(text, len + (slice_starts_with(rest, SLICE("\r\n")) ? 2 : rest.len > 0));
    return 1;
}

static int end_malformed(struct input_row *row, struct slice text, bool at_end,
                         const char *syntax_error)
{
    row->syntax_error = syntax_error;
    row->count = 0;
    row->line_count = 1;
    return end_row(row, text, bare_length(text, 0), at_end);
}

static enum field_status measure_field(struct slice text, struct input_dialect dialect, bool at_end,
                                       size_t *len, bool *is_quoted)
{
    *len = skip_padding(text, 0, dialect);
    *is_quoted = *len < MIN(text.len, LENIENT_REACH) && text.data[*len] == '"' &&
                 dialect.quoting != QUOTING_NONE;
    if (*is_quoted && dialect.quoting == QUOTING_STRICT && *len == 0)
        return measure_quoted(text, dialect, at_end, len);
    if (*is_quoted) {
        struct slice reach = slice_head(text, MIN(text.len, LENIENT_REACH));
        enum field_status status =
            measure_quoted(reach, dialect, at_end && reach.len == text.len, len);

        if (status == FIELD_DONE || (status == FIELD_NEEDS_MORE && reach.len == text.len))
            return status;
    }
    *is_quoted = false;
    *len = bare_length(text, dialect.separator);
    return FIELD_DONE;
}

int split_row(struct input_row *row, struct input_dialect dialect, struct slice text, bool at_end)
{
    if (text.len == 0)
        return 0;
    if (row->unquoted.bytes)
        arena_clear(&row->unquoted);
    row->count = row->spaced_count = row->padded_count = 0;
    row->line_count = 1;
    row->has_quotes = row->has_bare_quotes = false;
    row->syntax_error = NULL;

    for (size_t at = 0;; at++) {
        struct slice field = slice_tail(text, at);
        bool is_quoted;
        enum field_status status = measure_field(field, dialect, at_end, &field.len, &is_quoted);

        at += field.len;
        row->examined = at;
        row->last_field_size = field.len;
        if (status == FIELD_NEEDS_MORE)
            return 0;
        if (status == FIELD_UNCLOSED)
            return end_malformed(row, text, at_end, "a quote is opened and never closed");
        if (status == FIELD_RUNS_ON)
            return end_malformed(row, text, at_end,
                                 "text follows a closing quote; within quotes, write \" as \"\"");
        if (row->count == FIELDS_MAX)
            return end_malformed(row, text, at_end, "a line holds at most 1,048,576 fields");
        row->spaced_count += row->spaced_count + 1 == row->count && field.len && *field.data == ' ';
        row->has_bare_quotes |= !is_quoted && slice_ends_with(field, SLICE("\""));
        if (!is_quoted && field.len == 0)
            field.data = NULL;
        if ((is_quoted && unquote(row, &field) < 0) || add_field(row, field) < 0)
            return -ENOMEM;
        if (at == text.len || text.data[at] != dialect.separator)
            return end_row(row, text, at, at_end);
    }
}

void input_row_release(struct input_row *row)
{
    free(row->fields);
    arena_release(&row->unquoted);
    *row = (struct input_row){0};
}

static bool is_blank(struct slice field)
{
    for (size_t i = 0; i < field.len; i++) {
        if (!is_blank_byte(field.data[i]))
            return false;
    }
    return true;
}

size_t input_row_width(const struct input_row *row)
{
    size_t width = row->count;

    while (width && is_blank(row->fields[width - 1]))
        width--;
    return width;
}

size_t input_row_filled(const struct input_row *row)
{
    size_t filled = 0;

    for (size_t i = 0; i < row->count; i++)
        filled += !is_blank(row->fields[i]);
    return filled;
}

bool input_row_is_spaced(const struct input_row *row)
{
    size_t width = row->spaced_count ? input_row_width(row) : 0;

    return row->spaced_count + 1 >= width && row->padded_count + 1 < width;
}
