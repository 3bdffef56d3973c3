/* CSV and TSV. */
#include <inttypes.h>

#include "engine/base/units.h"
#include "engine/encoding/escape.h"
#include "engine/model/text.h"
#include "engine/transfer/import/detect/names.h"
#include "engine/transfer/import/read/parser.h"

static int use_names(struct import_parser *parser, const struct slice *names, size_t count)
{
    int rc = column_map_build(&parser->map, &parser->rules, names, count);

    parser->delimited.has_header = true;
    return rc < 0 ? rc : parser_reserve_values(parser, count);
}

static int use_types(struct import_parser *parser)
{
    int rc = type_option_apply(parser);

    if (rc == 0)
        rc = parser_note_names(parser);
    return rc < 0 || parser->has_several_files ? rc : type_option_check(parser);
}

int delimited_use_columns(struct import_parser *parser)
{
    struct slice list = parser->options->columns;
    size_t count = 0;

    for (bool more = true; more; count++) {
        if (parser_reserve_values(parser, count + 1) < 0)
            return -ENOMEM;
        more = slice_cut(&list, ',', &parser->values[count]);
    }

    int rc = header_matcher_init(&parser->matcher, parser->values, count);
    if (rc == 0)
        rc = use_names(parser, parser->values, count);
    parser->delimited.header_count = count;
    parser->map.is_exported = false;
    return rc < 0 ? fail_within(rc, "--columns") : use_types(parser);
}

int delimited_copy_header(struct import_parser *to, const struct import_parser *from)
{
    const struct header_matcher *matcher = &from->matcher;
    int rc = header_matcher_init(&to->matcher, matcher->names, matcher->count);

    if (rc < 0)
        return rc;
    memcpy(to->matcher.positions, matcher->positions, matcher->count * sizeof(*matcher->positions));
    rc = use_names(to, from->map.names, from->map.width);
    to->map.is_exported = from->map.is_exported;
    return rc < 0 ? rc : use_types(to);
}

/* Leaves the header's names in `values`. */
static int take_names(struct import_parser *parser, const struct input_row *row, size_t count)
{
    bool is_exported = is_exported_header(row->fields, count);
    struct buf *renamed = &parser->unescaped;

    if (parser_reserve_values(parser, count + 1) < 0)
        return -ENOMEM;
    for (size_t i = 0; i < count; i++) {
        parser->values[i] = is_exported ? row->fields[i] : trim_name(row->fields[i]);

        /*
         * .csv puts a ' before a name that looks like a formula, and a family may start with - or
         * @.
         */
        if (is_exported && parser->found.format == IMPORT_CSV)
            parser->values[i] = csv_unguard(row->fields[i]);
    }
    buf_clear(renamed);

    int rc = names_make_distinct(parser->values, count, &parser->scratch, renamed);
    if (rc < 0 || renamed->len == 0)
        return rc;
    return notes_add(&parser->notes, NOTE_SINGLE, one_line(parser->line),
                     "names that the header repeats are numbered: %.*s",
                     SLICE_ARG(buf_slice(renamed)));
}

static int use_header(struct import_parser *parser, const struct input_row *row)
{
    size_t count = input_row_width(row);
    int rc = header_matcher_init(&parser->matcher, row->fields, count);

    if (rc == 0)
        rc = take_names(parser, row, count);
    if (rc == 0)
        rc = use_names(parser, parser->values, count);
    if (rc < 0 || parser->map.is_exported ||
        column_map_family_count(&parser->map, parser->rules.schema) <= FAMILIES_MAX)
        return rc;

    parser->rules.keeps_names_whole = true;
    rc = use_names(parser, parser->values, count);
    return rc < 0 ? rc
                  : notes_add(&parser->notes, NOTE_SINGLE, one_line(parser->line),
                              "the names with a colon would make over %d families, so they are "
                              "kept whole, as by --whole-names",
                              FAMILIES_MAX);
}

static int announce_header(struct import_parser *parser)
{
    switch (parser->found.header_guess) {
    case HEADER_UNDER_TITLES:
        return notes_add(&parser->notes, NOTE_SINGLE, parser->found.titles,
                         "passed over as titles; line %" PRIu64
                         " is taken as the header (see --header)",
                         parser->line);
    case HEADER_UNDER_POSSIBLE_DATA:
        return notes_add(&parser->notes, WARNING_SINGLE, parser->found.titles,
                         "passed over as titles, and line %" PRIu64
                         " is taken as the header, on a guess; give the header's line with "
                         "--header, or if there is none name the columns with --columns",
                         parser->line);
    case HEADER_OF_ONE_COLUMN:
        return notes_add(&parser->notes, WARNING_SINGLE, one_line(parser->line),
                         "taken as the name of the only column; give --columns if it is a value, "
                         "--separator if there are several columns, or else --header");
    default:
        return 0;
    }
}

static int refuse_width(const struct import_parser *parser, const struct input_row *row)
{
    size_t named = parser->map.width;
    const char *plural = row->count == 1 ? "" : "s";
    const char *advice = "if a value holds the separator, put quotes around it";

    if (row->count == 1)
        advice =
            "if it is a remark, remove it; if lines may leave off their last fields, give --ragged";
    else if (row->count < named)
        advice = "if lines may leave off their last fields, give --ragged";
    else if (named == 1)
        advice = "if each line is one value, give a --separator that none of them holds";
    if (parser->options->columns.len)
        return fail(EINVAL, "%zu field%s, but --columns names %zu; %s", row->count, plural, named,
                    advice);
    return fail(EINVAL, "%zu field%s, but the header has %zu, on line %" PRIu64 "; %s", row->count,
                plural, parser->delimited.header_count, parser->found.first_line, advice);
}

static int refuse_unnamed(const struct import_parser *parser, const struct input_row *row,
                          size_t position)
{
    return fail(EINVAL,
                "field %zu has no name in the header, but holds '%.*s'; give it one, or leave the "
                "field out with --header %" PRIu64 " and an empty name in --columns",
                position + 1, SLICE_ARG(row->fields[position]), parser->found.first_line);
}

static bool may_be_short(const struct import_parser *parser, const struct input_row *row)
{
    return parser->options->ragged || (parser->rules.is_importtsv && row->count > 1);
}

static int check_fields(const struct import_parser *parser, const struct input_row *row)
{
    const struct column_map *map = &parser->map;
    size_t width = row->count > map->width ? input_row_width(row) : 0;

    if (row->count < map->width && !may_be_short(parser, row))
        return refuse_width(parser, row);
    if (width > map->width)
        return row->count > parser->delimited.header_count ? refuse_width(parser, row)
                                                           : refuse_unnamed(parser, row, width - 1);
    for (size_t i = 0; i < map->width && !parser->options->columns.len; i++) {
        size_t position = parser->matcher.positions[i];

        if (!map->names[i].len && i != map->key_sources[0] && position < row->count &&
            row->fields[position].len)
            return refuse_unnamed(parser, row, position);
    }
    return 0;
}

/* .tsv spells a key as a name, and a value with backslashes. */
static int unescape(struct import_parser *parser, struct slice *value, bool is_key)
{
    int rc = 0;

    if (!memchr(value->data, is_key ? '%' : '\\', value->len))
        return 0;
    buf_clear(&parser->unescaped);
    if (is_key)
        percent_decode(&parser->unescaped, *value);
    else
        rc = unescape_value(&parser->unescaped, *value);
    if (rc < 0)
        return fail_within(rc, "a header like that of .tsv means backslash escapes, unless you "
                               "give --format raw-tsv");
    return parser_keep_unescaped(parser, value);
}

/* Undoes what .csv or .tsv did to a field. */
static int restore_exported(struct import_parser *parser, size_t source)
{
    struct slice *value = &parser->values[source];
    bool is_key = source == 0;
    int rc = parser->found.format == IMPORT_TSV ? unescape(parser, value, is_key) : 0;

    if (rc < 0)
        return rc;
    if (parser->found.format == IMPORT_CSV)
        *value = csv_unguard(*value);
    if (is_key || !slice_ends_with(*value, SLICE("\n")) || !value_is_text(*value))
        return 0;
    return parser_keep_text(parser, source);
}

/* CSV is text, so a blob has the escapes there that every value has in .tsv. */
static int unescape_blob(struct import_parser *parser, struct slice *value)
{
    buf_clear(&parser->unescaped);

    int rc = unescape_value(&parser->unescaped, *value);
    return rc < 0 ? fail_within(rc, "a blob is written with backslash escapes")
                  : parser_keep_unescaped(parser, value);
}

static int restore_value(struct import_parser *parser, size_t source)
{
    const struct column_map *map = &parser->map;
    enum import_format format = parser->found.format;
    bool is_blob = map->types[source] == TYPE_BLOB && format != IMPORT_RAW_TSV;

    if (!map->is_exported && !is_blob)
        return 0;
    if (source > 0 && import_options_is_null(parser->options, parser->values[source]))
        return 0;

    int rc = map->is_exported ? restore_exported(parser, source) : 0;
    if (rc < 0 || !is_blob || (map->is_exported && format == IMPORT_TSV))
        return rc;
    return unescape_blob(parser, &parser->values[source]);
}

static int take_values(struct import_parser *parser, const struct input_row *row)
{
    const struct column_map *map = &parser->map;
    int rc = 0;

    for (size_t i = 0; i < map->width && rc == 0; i++) {
        size_t position = parser->matcher.positions[i];
        struct slice value = position < row->count ? row->fields[position] : (struct slice){0};

        if (value.len == 0 && !parser->delimited.keeps_empty_cells)
            value.data = NULL;
        parser->values[i] = value;
        if (value.len)
            rc = restore_value(parser, i);
    }
    return rc;
}

/* Tells the sink the key that a line would have had as a row, if it would have had one. */
static int report_alternate_key(struct import_parser *parser, const struct input_row *row,
                                uint64_t line)
{
    if (!parser->sink.alternate_key)
        return 0;

    int rc = take_values(parser, row);
    if (rc < 0)
        return rc == -ENOMEM ? rc : 0;
    return alternate_keys_report_values(parser, line);
}

/* Takes the first line off `text`, and splits it into `physical` as if no quote went beyond it. */
static int take_physical_line(struct import_parser *parser, struct slice *text)
{
    struct input_dialect dialect = parser->found.dialect;
    int rc = split_row(&parser->physical, (struct input_dialect){0}, *text, true);

    if (rc <= 0)
        return rc;
    *text = slice_tail(*text, parser->physical.text.len);
    dialect.quoting = dialect.quoting == QUOTING_NONE ? QUOTING_NONE : QUOTING_LENIENT;
    return split_row(&parser->physical, dialect, parser->physical.text, true);
}

/* Whether a value of several lines holds the separator, other than as a sentence has commas. */
static bool hides_separator(const struct input_row *row, char separator)
{
    for (size_t i = 0; i < row->count; i++) {
        struct slice rest = row->fields[i], piece;

        if (!rest.len || (!memchr(rest.data, '\n', rest.len) && !memchr(rest.data, '\r', rest.len)))
            continue;
        while (slice_cut(&rest, separator, &piece)) {
            if (rest.len && !strchr(" \r\n", rest.data[0]))
                return true;
        }
    }
    return false;
}

/* Warns if a multi-line row may really be several rows, joined by two stray quotes. */
static int check_quoted_lines(struct import_parser *parser, const struct input_row *row)
{
    const struct input_row *physical = &parser->physical;
    struct line_range lines = {parser->line, parser->line + row->line_count - 1};
    struct slice text = row->text;
    bool are_all_full = true, could_be_rows = true;
    int rc;

    for (uint64_t line = lines.first; (rc = take_physical_line(parser, &text)) > 0; line++) {
        bool is_full = physical->count == row->count || input_row_width(physical) == 0;
        bool is_inner = line > lines.first && line < lines.last;

        are_all_full &= is_full;
        could_be_rows &= is_full || (physical->count <= parser->delimited.header_count &&
                                     (is_inner || may_be_short(parser, physical)));
        if ((rc = report_alternate_key(parser, physical, line)) < 0)
            break;
    }
    could_be_rows = could_be_rows && hides_separator(row, parser->found.dialect.separator);
    if (rc < 0 || !(are_all_full || could_be_rows))
        return rc;
    if (!parser->map.is_exported)
        parser->uncertainty = UNCERTAIN_LINE;
    return notes_add(&parser->notes,
                     parser->map.is_exported ? NOTE_QUOTED_LINES : WARNING_QUOTED_LINES, lines,
                     "quotes make one row of these lines, though each could be a row by itself; "
                     "if the quotes are data, %s",
                     parser->found.dialect.quoting == QUOTING_LENIENT
                         ? "give --format raw-tsv"
                         : "put their fields in quotes, and write \" as \"\"");
}

static int report_titles(struct import_parser *parser)
{
    struct slice text = buf_slice(&parser->titles);
    int rc = buf_status(&parser->titles);

    for (uint64_t line = 1; rc >= 0 && (rc = take_physical_line(parser, &text)) > 0; line++)
        rc = report_alternate_key(parser, &parser->physical, line);
    if (rc == 0)
        rc = alternate_keys_report_titles(parser, buf_slice(&parser->titles));
    buf_release(&parser->titles);
    return rc;
}

int delimited_read_header(struct import_parser *parser, const struct input_row *row)
{
    int rc = use_header(parser, row);

    /*
     * A program that quotes `row` quotes every field, so its "" is a missing value, not an empty
     * one.
     */
    parser->delimited.keeps_empty_cells = parser->map.is_exported && row->text.data[0] != '"';
    parser->delimited.header_count = row->count;
    if (rc == 0)
        rc = use_types(parser);
    if (rc == 0)
        rc = announce_header(parser);
    if (rc == 0 && row->line_count > 1)
        rc = check_quoted_lines(parser, row);
    if (rc < 0 || parser->options->header_line || parser->map.is_exported)
        return rc;
    rc = report_titles(parser);
    return rc < 0 ? rc : report_alternate_key(parser, row, parser->line);
}

static int skip_repeated_header(struct import_parser *parser, const struct input_row *row,
                                enum header_match match)
{
    parser->delimited.is_below_other_header = false;
    if (match == MATCH_SAME)
        return notes_add(&parser->notes, NOTE_HEADER_AGAIN, one_line(parser->line),
                         "the header again; it is passed over");

    int rc = report_alternate_key(parser, row, parser->line);
    header_matcher_reorder(&parser->matcher);
    return rc < 0 ? rc
                  : notes_add(&parser->notes, WARNING_MATCH_REORDERED, one_line(parser->line),
                              "the header again, in another order or letter case; it is passed "
                              "over, and the columns below it are matched by name");
}

int delimited_read_row(struct import_parser *parser, const struct input_row *row,
                       struct import_record *record)
{
    enum header_match match = header_match(&parser->matcher, row);

    if ((match == MATCH_SAME || match == MATCH_REORDERED) && !parser->options->columns.len)
        return skip_repeated_header(parser, row, match);

    parser->uncertainty = UNCERTAIN_NOTHING;
    int rc = check_fields(parser, row);
    if (rc == 0 && row->line_count > 1)
        rc = check_quoted_lines(parser, row);
    if (rc == 0)
        rc = take_values(parser, row);
    if (rc == 0)
        rc = column_map_fill(&parser->map, parser->values, NULL, record);
    if (rc == 0)
        rc = parser_encode(parser, record);
    if (rc == 0)
        rc = row_warnings_report(parser, row, match);
    if (rc == 0)
        rc = alternate_keys_report(parser, row, record);
    return rc < 0 ? rc : 1;
}
