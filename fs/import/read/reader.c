#include "fs/import/read/reader.h"

#include <inttypes.h>

#include "engine/query/value/text.h"
#include "fs/import/read/format.h"
#include "fs/import/read/names.h"
#include "fs/import/read/transcode.h"

enum {
    /* Below this, looking again at an unfinished line costs too little to put off. */
    ALWAYS_RETRY_SIZE = 4 * KIB,
    REREAD_FACTOR = 8,
};

struct reader {
    struct format_state state;
    struct schema *table;
    char default_family[FAMILY_NAME_MAX + 1];
    int64_t max_value_size;

    struct transcoder transcoder;
    struct buf pending; /* decoded, and starting at the start of a line */
    size_t retry_size;  /* doubling, so that a long line is not split again for each chunk */
    bool is_detected;
    bool ended_mid_line;
    struct split row;

    uint64_t bytes_read;
    uint64_t bytes_reread; /* after a bad quote, reading resumes on the next line */
};

int reader_open(const struct import_options *options, struct schema *table, int64_t max_value_size,
                struct reader_sink sink, struct reader **opened)
{
    struct reader *reader = mem_zalloc(sizeof(*reader));

    if (!reader)
        return -ENOMEM;
    slice_copy(reader->default_family,
               table->family_count == 1 ? slice_str(table->families[0].name) : SLICE("d"));
    reader->table = table;
    reader->max_value_size = max_value_size;
    reader->state = (struct format_state){.options = options, .sink = sink, .line = 1};
    reader->state.rules = (struct layout_rules){
        .schema = table,
        .family = options->family.len ? options->family : slice_str(reader->default_family),
        .key = options->key,
        .recipe = options->recipe,
        .is_importtsv = is_importtsv_list(options->columns),
    };

    int rc = transcoder_init(&reader->transcoder, options->encoding);
    if (rc < 0)
        reader_close(reader);
    else
        *opened = reader;
    return rc;
}

void reader_close(struct reader *reader)
{
    if (!reader)
        return;
    layout_release(&reader->state.layout);
    free(reader->state.values);
    free(reader->state.jsonl.names);
    buf_release(&reader->state.jsonl.first_name);
    buf_release(&reader->state.unescaped);
    arena_release(&reader->state.scratch);
    transcoder_release(&reader->transcoder);
    buf_release(&reader->pending);
    split_release(&reader->row);
    free(reader);
}

static int check_text(const struct reader *reader, struct slice text)
{
    if (value_is_text(text))
        return 0;
    if (memchr(text.data, '\0', text.len))
        return fail(EINVAL, "a NUL byte: the input is binary, or needs --encoding UTF-16LE");
    return fail(EINVAL,
                "not valid %s: name the encoding with --encoding, such as windows-1252 or GBK",
                reader->transcoder.encoding);
}

/* The table gains the record's families only if it admits them all. */
static int add_families(struct reader *reader, const struct record *record)
{
    int rc = 0;

    for (size_t i = 0; i < record->count && rc == 0; i++) {
        const struct field *field = &record->fields[i];

        rc = field->is_absent ? 0 : schema_admits_family(reader->table, field->family);
        if (rc < 0 && slice_is(field->family, reader->default_family))
            error_prefix("columns without a family go to d, unless you give --family");
    }
    for (size_t i = 0; i < record->count && rc >= 0; i++) {
        if (!record->fields[i].is_absent)
            rc = schema_add_family(reader->table, record->fields[i].family);
    }
    return MIN(rc, 0);
}

/* Checks all that a write would, by way of a put of the longest qualifier and value. */
static int admit(struct reader *reader, const struct record *record)
{
    struct mutation put = {.row = record->row, .version = record->version};
    const char *checked_family = NULL;
    bool has_new_family = false;

    for (size_t i = 0; i < record->count; i++) {
        const struct field *field = &record->fields[i];

        if (field->qualifier.len > put.qualifier.len)
            put.qualifier = field->qualifier;
        if (field->value.len > put.value.len)
            put.value = field->value;
        if (field->is_absent || (checked_family && field->family.data == checked_family))
            continue;
        has_new_family |= schema_family_index(reader->table, field->family) < 0;
        checked_family = field->family.data;
    }

    int rc = mutation_check(&put, reader->max_value_size);
    return rc == 0 && has_new_family ? add_families(reader, record) : rc;
}

static int read_record(struct reader *reader, struct record *record)
{
    struct format_state *state = &reader->state;
    const struct split *row = &reader->row;

    if (state->scratch.bytes)
        arena_clear(&state->scratch);
    switch (state->found.format) {
    case IMPORT_JSONL:
        return jsonl_read_line(state, row->fields[0], record);
    case IMPORT_CELLS:
        return cells_read_line(state, row->fields[0], record);
    default:
        return table_read_row(state, row, record);
    }
}

static bool is_table(const struct reader *reader)
{
    return reader->state.found.dialect.separator != 0;
}

static bool is_blank(const struct reader *reader)
{
    const struct split *row = &reader->row;

    /* In an export, even a key of spaces is a key. */
    if (is_table(reader) && reader->state.layout.is_exported && row->count > 1 &&
        row->fields[0].len)
        return false;
    return !row->flaw && split_width(row) == 0;
}

static int take_row(struct reader *reader)
{
    struct format_state *state = &reader->state;
    const struct split *row = &reader->row;
    struct record record = {.line = state->line};
    bool is_header = is_table(reader) && !state->table.has_header;

    if (state->line < state->found.first_line || is_blank(reader))
        return 0;
    reader->ended_mid_line = !row->has_line_end;

    int rc = check_text(reader, row->text);
    if (rc == 0 && row->flaw)
        rc = fail(EINVAL, "%s", row->flaw);
    if (rc == 0)
        rc = is_header ? table_read_header(state, row) : read_record(reader, &record);
    if (rc > 0 && (rc = admit(reader, &record)) == 0)
        return state->sink.record(state->sink.arg, &record);
    if (rc == 0 || rc == -ENOMEM)
        return rc;

    error_prefix("line %" PRIu64, state->line);
    if (is_header || !state->options->skip_bad)
        return rc;
    reader->bytes_reread += row->flaw ? row->examined : 0;
    if (reader->bytes_reread > REREAD_FACTOR * reader->bytes_read + BATCH_BYTES_MAX)
        return fail_within(rc, "too many quotes are wrong to skip their lines one by one");
    return state->sink.bad_line(state->sink.arg, row->text, error_message());
}

static int take_rows(struct reader *reader, bool at_end)
{
    struct slice text = buf_slice(&reader->pending);
    int rc;

    while ((rc = split_row(&reader->row, reader->state.found.dialect, text, at_end)) > 0) {
        rc = take_row(reader);
        if (rc < 0)
            return rc;
        reader->state.line += reader->row.line_count;
        reader->bytes_read += reader->row.text.len;
        text = slice_tail(text, reader->row.text.len);
    }
    if (text.len && text.len < reader->pending.len)
        memmove(reader->pending.data, text.data, text.len);
    reader->pending.len = text.len;
    return rc;
}

/* The largest value and keys, with every byte escaped. */
static size_t field_limit(const struct reader *reader)
{
    return (size_t)(4 * reader->max_value_size + MIB);
}

static size_t line_limit(const struct reader *reader)
{
    return MAX((size_t)BATCH_BYTES_MAX, field_limit(reader));
}

/* Refuses a line that is sure to be bad without waiting for its end, which may never come. */
static int check_unfinished(const struct reader *reader)
{
    const struct format_state *state = &reader->state;
    struct slice text = buf_slice(&reader->pending), first_line;

    if (text.len > line_limit(reader))
        return fail(EFBIG, "no end after %zuM; is a quote left open?", line_limit(reader) >> 20);
    if (state->options->skip_bad)
        return 0;
    if (reader->is_detected && state->found.format != IMPORT_JSONL &&
        reader->row.last_field_size > field_limit(reader))
        return fail(EFBIG, "a field is larger than max_value_size; is a quote left open?");
    slice_cut(&text, '\n', &first_line);
    return first_line.len && memchr(first_line.data, '\0', first_line.len)
               ? check_text(reader, first_line)
               : 0;
}

static int read_pending(struct reader *reader, enum sample_extent extent)
{
    struct format_state *state = &reader->state;
    int rc = 0;

    if (!reader->is_detected) {
        rc = detect(state->options, buf_slice(&reader->pending), extent, &state->found);
        reader->is_detected = rc > 0;
        if (rc > 0 && state->options->columns.len)
            rc = table_use_columns(state);
    }
    if (rc >= 0 && reader->is_detected)
        rc = take_rows(reader, extent == SAMPLE_WHOLE);
    if (rc < 0)
        return rc;

    size_t len = reader->pending.len;
    reader->retry_size = len < ALWAYS_RETRY_SIZE ? 0 : MIN(2 * len, line_limit(reader) + 1);
    rc = len < MIB ? 0 : check_unfinished(reader);
    return rc < 0 ? fail_within(rc, "line %" PRIu64, state->line) : 0;
}

int reader_feed(struct reader *reader, struct slice bytes)
{
    int rc = transcode(&reader->transcoder, bytes, false, &reader->pending);

    if (rc < 0 || reader->pending.len < reader->retry_size)
        return rc;
    return read_pending(reader, SAMPLE_PARTIAL);
}

int reader_catch_up(struct reader *reader)
{
    bool is_cheap = reader->pending.len < MIB;

    return reader->is_detected || !is_cheap ? 0 : read_pending(reader, SAMPLE_PAUSED);
}

int reader_finish(struct reader *reader)
{
    struct buf *pending = &reader->pending;
    int rc = transcode(&reader->transcoder, SLICE(""), true, pending);

    /* DOS ends a file with Ctrl-Z. */
    struct slice text = buf_slice(pending);
    if (slice_is(text, "\x1a") || slice_ends_with(text, SLICE("\n\x1a")) ||
        slice_ends_with(text, SLICE("\r\x1a")))
        pending->len--;
    return rc < 0 ? rc : read_pending(reader, SAMPLE_WHOLE);
}

static int ignore_record(void *arg, const struct record *record)
{
    (void)arg, (void)record;
    return 0;
}

static int ignore_bad_line(void *arg, struct slice text, const char *reason)
{
    (void)arg, (void)text, (void)reason;
    return 0;
}

static int ignore_note(void *arg, const char *text)
{
    (void)arg, (void)text;
    return 0;
}

/* Brings a new reader to where `from` is. It borrows from it. */
static int copy_progress(struct reader *to, const struct reader *from)
{
    const struct layout *layout = &from->state.layout;
    int rc = buf_set(&to->pending, buf_slice(&from->pending));

    to->is_detected = from->is_detected;
    to->state.found = from->state.found;
    to->state.line = from->state.line;
    to->state.table = from->state.table;
    to->state.rules.key = from->state.rules.key;
    to->state.rules.family = from->state.rules.family;
    if (rc == 0 && from->state.table.has_header)
        rc = layout_build(&to->state.layout, &to->state.rules, layout->names, layout->width);
    to->state.layout.is_exported = layout->is_exported;
    return rc < 0 ? rc : format_reserve_values(&to->state, layout->width + 1);
}

int reader_check_end(const struct reader *reader)
{
    struct reader_sink nowhere = {ignore_record, ignore_bad_line, ignore_note};
    struct schema *table = schema_clone(reader->table);
    struct reader *trial = NULL;
    int rc = table ? 0 : -ENOMEM;

    if (rc == 0)
        rc = reader_open(reader->state.options, table, reader->max_value_size, nowhere, &trial);
    if (trial)
        rc = copy_progress(trial, reader);
    if (trial && rc == 0)
        rc = reader_finish(trial);
    reader_close(trial);
    schema_unref(table);
    return rc;
}

bool reader_ended_mid_line(const struct reader *reader)
{
    return reader->ended_mid_line;
}
