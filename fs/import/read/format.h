/* What the reader shares with the three formats that turn its lines into records. */
#pragma once

#include "fs/import/read/detect.h"
#include "fs/import/read/layout.h"
#include "fs/import/read/reader.h"

struct format_state {
    const struct import_options *options;
    struct detection found;
    struct reader_sink sink;
    struct layout_rules rules;
    struct layout layout;
    uint64_t line;

    struct slice *values; /* the current line's, in the layout's order */
    size_t value_capacity;
    struct arena scratch; /* cleared before each line */
    struct buf unescaped;

    struct {
        bool has_header;
        bool keeps_empty_cells; /* "" is an empty cell, as our exports write it */
        bool has_noted_quotes;
        bool has_noted_repeat;
        bool has_noted_spaces;
        bool has_noted_total;
    } table;

    struct {
        struct slice *names;
        size_t name_capacity;
        size_t count;
        struct buf first_name; /* the key, where --key names none */
    } jsonl;

    struct field cell;
};

/* Each returns 1 with a record, 0 for a line that holds none, or why the line is bad. */
int table_read_row(struct format_state *state, const struct split *row, struct record *record);
int jsonl_read_line(struct format_state *state, struct slice line, struct record *record);
int cells_read_line(struct format_state *state, struct slice line, struct record *record);

/* Before the first row: from the header, or from --columns. A failure is the end. */
int table_read_header(struct format_state *state, const struct split *row);
int table_use_columns(struct format_state *state);

/* Makes `values` hold at least this many. */
int format_reserve_values(struct format_state *state, size_t count);

/* Points `value` at a copy of `unescaped` that lasts for the line. */
int format_keep_unescaped(struct format_state *state, struct slice *value);

/*
 * An export shows a value's text, which lacks one newline. Where the text itself ends in one, this
 * adds another, so that the imported value has that same text.
 */
int format_keep_text(struct format_state *state, struct slice *value);

/* Tells the user something about the current line. */
int format_note(struct format_state *state, const char *text);
