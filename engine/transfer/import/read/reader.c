#include "engine/transfer/import/read/reader.h"

#include <inttypes.h>

#include "engine/model/text.h"
#include "engine/transfer/import/detect/names.h"
#include "engine/transfer/import/read/parser.h"
#include "engine/transfer/import/read/transcode.h"

enum {
    /* An unfinished line below this size is cheap enough to parse again with each chunk. */
    ALWAYS_RETRY_SIZE = 4 * KIB,
    REREAD_FACTOR = 8,
};

struct import_reader {
    struct import_parser parser;
    int64_t max_value_size;
    struct buf key_name; /* as the first of several files has it */
    bool has_had_names;  /* of columns, in any of several files */

    struct transcoder transcoder;
    struct buf pending; /* decoded, and starting at the start of a line */
    size_t retry_size;  /* doubling, so that a long line is not split again for each chunk */
    bool is_detected;
    struct read_status status;
    struct input_row row;

    uint64_t non_ascii_line, non_ascii_key_line; /* the first of each, or 0 */

    uint64_t bytes_read;
    uint64_t bytes_reread; /* after a bad quote, reading resumes on the next line */
};

int reader_open(const struct import_options *options, struct schema *table, int64_t max_value_size,
                struct reader_sink sink, struct import_reader **opened)
{
    struct import_reader *reader = mem_zalloc(sizeof(*reader));

    if (!reader)
        return -ENOMEM;
    reader->max_value_size = max_value_size;
    reader->parser =
        (struct import_parser){.options = options, .sink = sink, .draft = table, .line = 1};
    slice_copy(reader->parser.default_family,
               table->family_count == 1 ? slice_str(table->families[0].name) : SLICE("d"));
    reader->parser.notes = (struct notes){sink.listener, options->strict};
    reader->parser.rules = (struct column_map_rules){
        .options = options,
        .schema = table,
        .family = options->family.len ? options->family : slice_str(reader->parser.default_family),
        .key = options->key,
        .keeps_names_whole = options->whole_names,
        .is_importtsv = is_importtsv_list(options->columns),
    };

    int rc = transcoder_init(&reader->transcoder, options->encoding);
    if (rc < 0)
        reader_close(reader);
    else
        *opened = reader;
    return rc;
}

/* Releases all but what reader_begin_file() carries over. */
static void release_file(struct import_reader *reader)
{
    column_map_release(&reader->parser.map);
    header_matcher_release(&reader->parser.matcher);
    input_row_release(&reader->parser.physical);
    buf_release(&reader->parser.titles);
    buf_release(&reader->parser.new_families);
    free(reader->parser.values);
    free(reader->parser.jsonl.names);
    free(reader->parser.jsonl.members);
    buf_release(&reader->parser.jsonl.first_name);
    buf_release(&reader->parser.unescaped);
    arena_release(&reader->parser.scratch);
    transcoder_release(&reader->transcoder);
    buf_release(&reader->pending);
    input_row_release(&reader->row);
}

void reader_close(struct import_reader *reader)
{
    if (!reader)
        return;
    release_file(reader);
    table_header_release(&reader->parser.header);
    buf_release(&reader->key_name);
    free(reader);
}

/* A key that was taken for being first may be anywhere in a later file. */
static int remember_key_name(struct import_reader *reader)
{
    struct import_parser *parser = &reader->parser;
    const struct import_options *options = parser->options;
    const struct column_map *map = &parser->map;

    if (options->key.len || options->columns.len || options->numbers_rows || reader->key_name.len)
        return 0;

    struct slice name = map->width ? map->names[map->key_sources[0]] : SLICE("");
    int rc = buf_set(&reader->key_name, parser->rules.key.len ? parser->rules.key : name);
    parser->rules.key = buf_slice(&reader->key_name);
    return rc;
}

int reader_begin_file(struct import_reader *reader)
{
    int rc = remember_key_name(reader);
    struct import_reader ended = *reader;
    const struct import_parser *parser = &ended.parser;

    *reader = (struct import_reader){
        .parser = {.options = parser->options,
                   .sink = parser->sink,
                   .notes = {parser->sink.listener, parser->options->strict},
                   .draft = parser->draft,
                   .has_several_files = true,
                   .rules = parser->rules,
                   .header = parser->header,
                   .earlier_names = parser->header.count,
                   .line = 1},
        .max_value_size = ended.max_value_size,
        .key_name = ended.key_name,
        .has_had_names = ended.has_had_names || parser->map.width,
        .status.skipped_lines = ended.status.skipped_lines,
    };
    memcpy(reader->parser.is_type_found, parser->is_type_found, sizeof(parser->is_type_found));
    memcpy(reader->parser.default_family, parser->default_family, sizeof(parser->default_family));
    release_file(&ended);
    return rc < 0 ? rc : transcoder_init(&reader->transcoder, parser->options->encoding);
}

int reader_check_types(const struct import_reader *reader)
{
    return reader->has_had_names || reader->parser.map.width ? type_option_check(&reader->parser)
                                                             : 0;
}

static int check_text(const struct import_reader *reader, struct slice text)
{
    if (value_is_text(text))
        return 0;
    if (memchr(text.data, '\0', text.len))
        return fail(EINVAL, "a NUL byte: the input is binary, or needs --encoding UTF-16LE");
    return fail(EINVAL,
                "not valid %s: name the encoding with --encoding, such as windows-1252 or GBK",
                reader->transcoder.encoding);
}

static int read_record(struct import_reader *reader, struct import_record *record)
{
    struct import_parser *parser = &reader->parser;
    const struct input_row *row = &reader->row;

    if (parser->scratch.bytes)
        arena_clear(&parser->scratch);
    switch (parser->found.format) {
    case IMPORT_JSONL:
        return jsonl_read_line(parser, row->fields[0], record);
    case IMPORT_CELLS:
        return cells_read_line(parser, row->fields[0], record);
    default:
        return delimited_read_row(parser, row, record);
    }
}

static bool is_delimited(const struct import_reader *reader)
{
    return reader->parser.found.dialect.separator != 0;
}

static bool is_blank(const struct import_reader *reader)
{
    const struct input_row *row = &reader->row;

    /* In an export, even a key of spaces is a key. */
    if (is_delimited(reader) && reader->parser.map.is_exported && row->count > 1 &&
        row->fields[0].len)
        return false;
    return !row->syntax_error && input_row_width(row) == 0;
}

static bool is_ascii(struct slice text)
{
    for (size_t i = 0; i < text.len; i++) {
        if (text.data[i] & 0x80)
            return false;
    }
    return true;
}

/* U+0080 to U+009F, which is what Latin-1 makes of the quotes and dashes of Windows-1252. */
static bool has_control_code(struct slice text)
{
    for (struct slice before; slice_cut(&text, '\xc2', &before);) {
        if (text.len && (unsigned char)text.data[0] < 0xa0)
            return true;
    }
    return false;
}

/* Any bytes are valid in a one-byte encoding, so a wrong --encoding shows only in the text. */
static int check_decoding(struct import_reader *reader, struct slice key)
{
    struct import_parser *parser = &reader->parser;

    if (!reader->transcoder.converts || reader->transcoder.unit > 1 || is_ascii(reader->row.text))
        return 0;
    if (!reader->non_ascii_line)
        reader->non_ascii_line = parser->line;
    if (!reader->non_ascii_key_line && !is_ascii(key))
        reader->non_ascii_key_line = parser->line;
    if (!reader->status.garbled_key_line && has_control_code(key))
        reader->status.garbled_key_line = parser->line;
    if (!has_control_code(reader->row.text))
        return 0;
    return notes_add(&parser->notes, WARNING_CONTROL_CODES, one_line(parser->line),
                     "read as %s, this holds control codes; the encoding may be another, such as "
                     "Windows-1252",
                     reader->transcoder.encoding);
}

static int deliver(const struct import_parser *parser, struct import_record *record)
{
    const struct column_map *map = &parser->map;

    if (parser->found.format != IMPORT_CELLS && !map->is_exported && !parser->options->key.len &&
        !parser->rules.is_importtsv)
        record->guessed_key = map->names[map->key_sources[0]];
    record->is_header_uncertain = parser->found.header_guess == HEADER_UNDER_POSSIBLE_DATA ||
                                  parser->found.header_guess == HEADER_OF_ONE_COLUMN;
    return parser->sink.record ? parser->sink.record(parser->sink.arg, record) : 0;
}

/* Adds the line number to the error, and under --skip-bad hands the line to the listener. */
static int reject_row(struct import_reader *reader, int rc, bool is_header)
{
    const struct import_parser *parser = &reader->parser;
    const struct import_listener *listener = &parser->sink.listener;
    const struct input_row *row = &reader->row;

    if (row->line_count > 1)
        error_prefix("quotes join it to the lines up to %" PRIu64,
                     parser->line + row->line_count - 1);
    error_prefix("line %" PRIu64, parser->line);
    if (is_header || !parser->options->skip_bad)
        return rc;
    reader->bytes_reread += row->syntax_error ? row->examined : 0;
    if (reader->bytes_reread > REREAD_FACTOR * reader->bytes_read + BATCH_BYTES_MAX)
        return fail_within(rc, "too many quotes are wrong to skip their lines one by one");
    reader->status.skipped_lines++;
    return listener->bad_line ? listener->bad_line(listener->arg, row->text, error_message()) : 0;
}

static int take_row(struct import_reader *reader)
{
    struct import_parser *parser = &reader->parser;
    const struct input_row *row = &reader->row;
    struct import_record record = {.line = parser->line};
    bool is_header = is_delimited(reader) && !parser->delimited.has_header;

    if (parser->line < parser->found.first_line) {
        if (parser->found.titles.first && parser->sink.alternate_key)
            buf_add_slice(&parser->titles, row->text);
        return 0;
    }
    if (is_blank(reader))
        return 0;
    reader->status.ended_mid_line = !row->has_line_end;

    int rc = check_text(reader, row->text);
    if (rc == 0 && row->syntax_error)
        rc = fail(EINVAL, "%s", row->syntax_error);
    if (rc == 0)
        rc = is_header ? delimited_read_header(parser, row) : read_record(reader, &record);

    bool has_record = rc > 0;
    if (rc >= 0)
        rc = check_decoding(reader, record.row);
    if (rc == 0 && has_record && (rc = record_admit(parser, &record, reader->max_value_size)) == 0)
        return deliver(parser, &record);
    if (rc == 0 || rc == -ENOMEM || parser->notes.has_failed)
        return rc;
    return reject_row(reader, rc, is_header);
}

/* Titles are read as plain lines, so that a stray quote in one cannot swallow the header. */
static const struct input_dialect *next_dialect(const struct import_parser *parser)
{
    static const struct input_dialect lines = {0};

    return parser->line < parser->found.first_line ? &lines : &parser->found.dialect;
}

static int take_rows(struct import_reader *reader, bool at_end)
{
    struct slice text = buf_slice(&reader->pending);
    int rc;

    while ((rc = split_row(&reader->row, *next_dialect(&reader->parser), text, at_end)) > 0) {
        rc = take_row(reader);
        if (rc < 0)
            return rc;
        reader->parser.line += reader->row.line_count;
        if (!is_blank(reader))
            reader->parser.delimited.last_line = reader->parser.line - 1;
        reader->bytes_read += reader->row.text.len;
        text = slice_tail(text, reader->row.text.len);
    }
    buf_keep_last(&reader->pending, text.len);
    return rc;
}

/* The largest value and keys, with every byte escaped. */
static size_t field_limit(const struct import_reader *reader)
{
    return (size_t)(4 * reader->max_value_size + MIB);
}

static size_t line_limit(const struct import_reader *reader)
{
    return MAX((size_t)BATCH_BYTES_MAX, field_limit(reader));
}

/* Refuses a line that is sure to be bad without waiting for its end, which may never come. */
static int check_unfinished(const struct import_reader *reader)
{
    const struct import_parser *parser = &reader->parser;
    struct slice text = buf_slice(&reader->pending), first_line;

    if (text.len > line_limit(reader))
        return fail(EFBIG, "no end after %zuM; is a quote left open?", line_limit(reader) >> 20);
    if (parser->options->skip_bad)
        return 0;
    if (reader->is_detected && parser->found.format != IMPORT_JSONL &&
        reader->row.last_field_size > field_limit(reader))
        return fail(EFBIG, "a field is larger than max_value_size; is a quote left open?");
    slice_cut(&text, '\n', &first_line);
    return first_line.len && memchr(first_line.data, '\0', first_line.len)
               ? check_text(reader, first_line)
               : 0;
}

static int read_pending(struct import_reader *reader, enum sample_extent extent)
{
    struct import_parser *parser = &reader->parser;
    int rc = 0;

    if (!reader->is_detected) {
        rc = detect(parser->options, buf_slice(&reader->pending), extent, &parser->found);
        reader->is_detected = rc > 0;
        if (rc > 0 && parser->options->columns.len)
            rc = delimited_use_columns(parser);
        else if (rc > 0 && parser->found.format == IMPORT_CELLS)
            rc = type_option_apply_by_label(parser);
    }
    if (rc >= 0 && reader->is_detected)
        rc = take_rows(reader, extent == SAMPLE_WHOLE);
    if (rc < 0)
        return rc;

    size_t len = reader->pending.len;
    reader->retry_size = len < ALWAYS_RETRY_SIZE ? 0 : MIN(2 * len, line_limit(reader) + 1);
    rc = len < MIB ? 0 : check_unfinished(reader);
    return rc < 0 ? fail_within(rc, "line %" PRIu64, parser->line) : 0;
}

int reader_feed(struct import_reader *reader, struct slice bytes)
{
    int rc = transcode(&reader->transcoder, bytes, false, &reader->pending);

    if (rc < 0 || reader->pending.len < reader->retry_size)
        return rc;
    return read_pending(reader, SAMPLE_PARTIAL);
}

int reader_catch_up(struct import_reader *reader)
{
    bool is_cheap = reader->pending.len < MIB;

    return reader->is_detected || !is_cheap ? 0 : read_pending(reader, SAMPLE_PAUSED);
}

static int give_last_notes(struct import_reader *reader)
{
    struct notes *notes = &reader->parser.notes;
    int rc = notes_finish(notes);

    if (rc == 0 && transcoder_may_garble(&reader->transcoder)) {
        reader->status.garbled_key_line = reader->non_ascii_key_line;
        rc = notes_add(notes, WARNING_SINGLE, one_line(reader->non_ascii_line),
                       "the whole input is valid UTF-8, and reading it as %s may garble it; if "
                       "so, leave out --encoding",
                       reader->transcoder.encoding);
    }
    if (rc == 0 && reader->parser.new_families.len)
        rc = notes_add(notes, NOTE_SINGLE, WHOLE_INPUT,
                       "names with a colon made these families: %.*s; --whole-names keeps such "
                       "names whole",
                       SLICE_ARG(buf_slice(&reader->parser.new_families)));
    buf_clear(&reader->parser.new_families);
    return rc;
}

int reader_finish(struct import_reader *reader)
{
    struct buf *pending = &reader->pending;
    int rc = transcode(&reader->transcoder, SLICE(""), true, pending);

    /* DOS ends a file with Ctrl-Z. */
    struct slice text = buf_slice(pending);
    if (slice_is(text, "\x1a") || slice_ends_with(text, SLICE("\n\x1a")) ||
        slice_ends_with(text, SLICE("\r\x1a")))
        pending->len--;
    if (rc == 0)
        rc = read_pending(reader, SAMPLE_WHOLE);
    if (rc == 0)
        rc = reader->parser.has_several_files ? new_columns_report(&reader->parser)
                                              : reader_check_types(reader);
    return rc < 0 ? rc : give_last_notes(reader);
}

/* Brings a new reader to where `from` is. It borrows from it. */
static int copy_progress(struct import_reader *to, const struct import_reader *from)
{
    int rc = buf_set(&to->pending, buf_slice(&from->pending));

    to->is_detected = from->is_detected;
    to->parser.found = from->parser.found;
    to->parser.line = from->parser.line;
    to->parser.delimited = from->parser.delimited;
    memcpy(to->parser.is_type_found, from->parser.is_type_found, sizeof(to->parser.is_type_found));
    to->parser.rules = from->parser.rules;
    to->parser.rules.schema = to->parser.draft;
    return rc < 0 || !from->parser.delimited.has_header
               ? rc
               : delimited_copy_header(&to->parser, &from->parser);
}

int reader_check_end(const struct import_reader *reader)
{
    struct schema *table = schema_clone(reader->parser.draft);
    struct import_reader *trial = NULL;
    int rc = table ? 0 : -ENOMEM;

    if (rc == 0)
        rc = reader_open(reader->parser.options, table, reader->max_value_size,
                         (struct reader_sink){0}, &trial);
    if (trial)
        rc = copy_progress(trial, reader);
    if (trial && rc == 0)
        rc = reader_finish(trial);
    reader_close(trial);
    schema_unref(table);
    return rc;
}

const struct table_header *reader_header(const struct import_reader *reader)
{
    return &reader->parser.header;
}

const struct read_status *reader_status(const struct import_reader *reader)
{
    return &reader->status;
}
