/* CSV and TSV. */
#include "engine/base/units.h"
#include "engine/query/value/text.h"
#include "fs/format/escape.h"
#include "fs/import/read/format.h"
#include "fs/import/read/names.h"

static int use_names(struct format_state *state, const struct slice *names, size_t count)
{
    int rc = layout_build(&state->layout, &state->rules, names, count);

    state->table.has_header = true;
    return rc < 0 ? rc : format_reserve_values(state, count);
}

int table_use_columns(struct format_state *state)
{
    struct slice list = state->options->columns;
    size_t count = 0;

    for (bool more = true; more; count++) {
        if (format_reserve_values(state, count + 1) < 0)
            return -ENOMEM;
        more = slice_cut(&list, ',', &state->values[count]);
    }

    int rc = use_names(state, state->values, count);
    state->layout.is_exported = false;
    return rc < 0 ? fail_within(rc, "--columns") : 0;
}

/* .csv guards a heading as it does any text, and a family may start with - or @. */
static int use_header(struct format_state *state, const struct split *row)
{
    size_t count = split_width(row);
    bool is_guarded = state->found.format == IMPORT_CSV && is_exported_header(row->fields, count);

    if (format_reserve_values(state, count + 1) < 0)
        return -ENOMEM;
    for (size_t i = 0; i < count; i++)
        state->values[i] = is_guarded ? csv_unguard(row->fields[i]) : row->fields[i];
    return use_names(state, state->values, count);
}

int table_read_header(struct format_state *state, const struct split *row)
{
    int rc = use_header(state, row);

    /* Whatever quotes even `row` quotes everything, so its "" means no more than nothing does. */
    state->table.keeps_empty_cells = state->layout.is_exported && row->text.data[0] != '"';
    if (rc == 0 && state->found.skips_titles)
        rc = format_note(state, "taken as the header, and the text above as titles (see --header)");
    return rc;
}

/* Joining files with cat leaves their headers among the rows. */
static bool repeats_header(const struct format_state *state, const struct split *row)
{
    const struct layout *layout = &state->layout;

    if (state->options->columns.len || layout->width < 2 || row->count < layout->width)
        return false;
    for (size_t i = layout->width; i-- > 0;) {
        struct slice field = i ? row->fields[i] : text_without_mark(row->fields[i]);

        if (!slice_equal(slice_trim(field), layout->names[i]))
            return false;
    }
    return true;
}

static int check_width(const struct format_state *state, const struct split *row)
{
    const struct layout *layout = &state->layout;
    size_t width = layout->width;
    bool may_be_short = state->rules.is_importtsv && row->count > 1;

    if (row->count == width || (row->count > width ? split_width(row) <= width : may_be_short))
        return 0;
    if (state->options->columns.len)
        return fail(EINVAL, "%zu fields, but --columns names %zu", row->count, width);
    return fail(EINVAL,
                "%zu field%s, but the header has %zu; if the header or the separator was guessed "
                "wrong, give --header or --separator",
                row->count, row->count == 1 ? "" : "s", width);
}

/* .tsv spells a key as a name, and a value with backslashes. */
static int unescape(struct format_state *state, struct slice *value, bool is_key)
{
    int rc = 0;

    if (!memchr(value->data, is_key ? '%' : '\\', value->len))
        return 0;
    buf_clear(&state->unescaped);
    if (is_key)
        percent_decode(&state->unescaped, *value);
    else
        rc = unescape_value(&state->unescaped, *value);
    if (rc < 0)
        return fail_within(rc, "a header like that of .tsv means backslash escapes, unless you "
                               "give --format raw-tsv");
    return format_keep_unescaped(state, value);
}

/* Undoes what .csv or .tsv did to a field. */
static int restore_exported(struct format_state *state, struct slice *value, bool is_key)
{
    int rc = state->found.format == IMPORT_TSV ? unescape(state, value, is_key) : 0;

    if (rc < 0)
        return rc;
    if (state->found.format == IMPORT_CSV)
        *value = csv_unguard(*value);
    if (is_key || !slice_ends_with(*value, SLICE("\n")) || !value_is_text(*value))
        return 0;
    return format_keep_text(state, value);
}

static int take_values(struct format_state *state, const struct split *row)
{
    const struct layout *layout = &state->layout;

    for (size_t i = 0; i < layout->width; i++) {
        struct slice *value = &state->values[i];

        *value = i < row->count ? row->fields[i] : (struct slice){0};
        if (value->len == 0) {
            value->data = state->table.keeps_empty_cells ? value->data : NULL;
        } else if (layout->is_exported) {
            int rc = restore_exported(state, value, i == 0);
            if (rc < 0)
                return rc;
        } else if (!layout->names[i].len && i != layout->key_sources[0] &&
                   !state->options->columns.len) {
            return fail(EINVAL,
                        "field %zu has no name in the header; give it one, or skip it with "
                        "--header and an empty name in --columns",
                        i + 1);
        }
    }
    return 0;
}

static int note_once(struct format_state *state, bool *has_noted, const char *text)
{
    bool is_first = !*has_noted;

    *has_noted = true;
    return is_first ? format_note(state, text) : 0;
}

static bool is_total(struct slice label)
{
    static const struct slice labels[] = {{"Total", 5},        {"TOTAL", 5}, {"Totals", 6},
                                          {"Grand Total", 11}, {"合计", 6},  {"总计", 6}};

    for (size_t i = 0; i < ARRAY_SIZE(labels); i++) {
        if (slice_equal(label, labels[i]))
            return true;
    }
    return false;
}

static int note_oddities(struct format_state *state, const struct split *row)
{
    int rc = 0;

    if (row->has_quotes && state->found.dialect.quoting == QUOTING_LENIENT)
        rc = note_once(state, &state->table.has_noted_quotes,
                       "quotes around a field are read as in CSV (--format raw-tsv keeps them)");
    if (rc == 0 && is_total(row->fields[0]))
        rc = note_once(state, &state->table.has_noted_total,
                       "warning: this looks like a row of totals, and is imported like any other");
    if (rc == 0 && !state->layout.is_exported && split_is_spaced(row))
        rc = note_once(state, &state->table.has_noted_spaces,
                       "warning: the space after each separator is stored as part of the value, "
                       "so ' 12' is not a number");
    return rc;
}

int table_read_row(struct format_state *state, const struct split *row, struct record *record)
{
    if (repeats_header(state, row))
        return note_once(state, &state->table.has_noted_repeat,
                         "the header again; it is passed over wherever it recurs");

    int rc = check_width(state, row);
    if (rc == 0)
        rc = note_oddities(state, row);
    if (rc == 0)
        rc = take_values(state, row);
    if (rc == 0)
        rc = layout_fill(&state->layout, state->values, record);
    return rc < 0 ? rc : 1;
}
