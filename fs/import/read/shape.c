/*
 * Each likely separator gets a trial: the sample is split with it, a header is looked for, and
 * the rows that agree with that header are counted. The best trial wins, and a tie is refused.
 */
#include "fs/import/read/shape.h"

#include <inttypes.h>

#include "engine/base/error.h"
#include "engine/base/mem.h"
#include "fs/import/read/header.h"
#include "fs/import/read/names.h"

enum {
    SAMPLE_ROWS = 100,
    SAMPLE_BYTES_MAX = 32 * MIB,
};

struct sample_row {
    size_t offset;
    uint64_t line;
    size_t count;
    size_t width;      /* without the empty fields at its end */
    size_t filled;     /* fields that hold something */
    bool is_set_apart; /* a blank row follows */
    bool is_prose;     /* a space follows each separator, as it does a comma in a sentence */
    bool names_the_key;
    bool is_exported_header;
};

struct trial {
    struct dialect dialect;
    struct sample_row rows[SAMPLE_ROWS]; /* blank ones left out */
    size_t row_count;
    size_t header; /* index in `rows` */
    size_t agreeing;
    size_t score; /* 0 if the separator does not seem to occur */
};

static bool starts_as_exported_tsv(struct slice text)
{
    struct slice line, name, family;

    slice_cut(&text, '\n', &line);
    bool is_exported = slice_cut(&line, '\t', &name) && slice_is(name, "row");
    while (is_exported && slice_trim(line).len) {
        slice_cut(&line, '\t', &name);
        is_exported = slice_cut(&name, ':', &family);
    }
    return is_exported;
}

static struct dialect dialect_for(const struct sample *sample, char separator)
{
    const struct import_options *options = sample->options;

    if (options->format == IMPORT_RAW_TSV)
        return (struct dialect){separator, QUOTING_NONE};
    if (separator != '\t' || options->format == IMPORT_CSV || options->format == IMPORT_RAW_CSV)
        return (struct dialect){separator, QUOTING_STRICT};
    bool never_quotes = is_importtsv_list(options->columns) || starts_as_exported_tsv(sample->text);
    return (struct dialect){separator, never_quotes ? QUOTING_NONE : QUOTING_LENIENT};
}

static struct sample_row describe(const struct split *row, struct slice key)
{
    struct sample_row described = {
        .count = row->count,
        .width = split_width(row),
        .is_prose = split_is_spaced(row),
        .names_the_key = key.len && names_include(row->fields, row->count, key),
        .is_exported_header = is_exported_header(row->fields, split_width(row)),
    };

    for (size_t i = 0; i < described.width; i++)
        described.filled += slice_trim(row->fields[i]).len > 0;
    return described;
}

static int take_rows(struct sample *sample, struct trial *trial)
{
    uint64_t line = sample->line;

    for (size_t offset = 0; trial->row_count < SAMPLE_ROWS; offset += sample->row.text.len) {
        int rc = split_row(&sample->row, trial->dialect, slice_tail(sample->text, offset),
                           sample->at_end);
        if (rc <= 0)
            return rc;

        struct sample_row row = describe(&sample->row, sample->options->key);
        row.offset = offset;
        row.line = line;
        line += sample->row.line_count;
        if (row.width || sample->row.flaw)
            trial->rows[trial->row_count++] = row;
        else if (trial->row_count)
            trial->rows[trial->row_count - 1].is_set_apart = true;
    }
    return 0;
}

static bool fits(const struct sample_row *row, size_t width)
{
    return row->width <= width && width <= row->count;
}

/* The width that most rows fit, the widest if several do as well. */
static size_t usual_width(const struct trial *trial)
{
    size_t best = 0, best_votes = 0;

    for (size_t i = 0; i < trial->row_count; i++) {
        size_t width = trial->rows[i].width, votes = 0;

        for (size_t k = 0; k < trial->row_count && width > 1; k++)
            votes += fits(&trial->rows[k], width);
        if (votes > best_votes || (votes == best_votes && width > best)) {
            best = width;
            best_votes = votes;
        }
    }
    return best;
}

static size_t count_fitting(const struct trial *trial, size_t from, size_t width)
{
    size_t count = 0;

    for (size_t i = from; i < trial->row_count; i++)
        count += fits(&trial->rows[i], width);
    return count;
}

static size_t count_divided(const struct trial *trial)
{
    size_t count = 0;

    for (size_t i = 0; i < trial->row_count; i++)
        count += trial->rows[i].count > 1;
    return count;
}

/* Where the rows too have a space after each separator, it marks nothing out. */
static bool is_sentence(const struct trial *trial, size_t index)
{
    size_t alike = 0;

    for (size_t i = index; i < trial->row_count; i++)
        alike += trial->rows[i].is_prose;
    return trial->rows[index].is_prose && alike * 2 < trial->row_count - index;
}

static bool is_title(const struct trial *trial, size_t index, size_t usual)
{
    const struct sample_row *row = &trial->rows[index];

    if (row->width != usual && is_sentence(trial, index))
        return true;
    return row->filled * 2 <= usual && (row->width < usual || (row->filled == 1 && usual > 2));
}

/* The first row that is neither a title nor among narrow ones above a blank row. */
static size_t find_header(const struct trial *trial)
{
    const struct sample_row *rows = trial->rows;
    size_t usual = usual_width(trial);
    size_t header = 0;

    for (size_t i = 0, fullest = 0; i < trial->row_count; i++) {
        if (rows[i].names_the_key && rows[i].filled > fullest && rows[i].width * 2 > usual)
            return i;
        fullest = MAX(fullest, rows[i].filled);
    }
    if (rows[0].is_exported_header && rows[0].width > 1)
        return 0;
    for (size_t i = 0; i < trial->row_count && rows[i].width < usual; i++) {
        if (rows[i].is_set_apart)
            header = i + 1;
    }
    while (header < trial->row_count && is_title(trial, header, usual))
        header++;
    if (header >= trial->row_count)
        return 0;

    /* Without rows to bear the guess out, it is likelier that the data is wrong. */
    return count_fitting(trial, header + 1, rows[header].width) ? header : 0;
}

static void score_with_columns(struct trial *trial, struct slice columns)
{
    size_t listed = 1;

    for (struct slice name; slice_cut(&columns, ',', &name);)
        listed++;
    trial->agreeing = count_fitting(trial, 0, listed);
    trial->score = listed > 1 ? trial->agreeing * SAMPLE_ROWS + count_divided(trial) : 0;
}

static void score_with_header(struct trial *trial, bool is_first_row)
{
    size_t divided = count_divided(trial);

    trial->header = is_first_row ? 0 : find_header(trial);

    const struct sample_row *header = &trial->rows[trial->header];
    trial->agreeing = count_fitting(trial, trial->header + 1, header->width);
    if (header->count < 2 || (trial->header && divided * 3 < trial->row_count)) {
        /* One column, unless so many rows are divided that they should be refused. */
        trial->header = trial->agreeing = 0;
        trial->score = !is_first_row && divided * 2 >= trial->row_count;
        return;
    }
    trial->score = (trial->agreeing + 1) * 2 + (trial->header == 0);
    if (header->width > 1 && (header->names_the_key || header->is_exported_header))
        trial->score += SAMPLE_ROWS * 4;
}

static int run_trial(struct sample *sample, char separator, struct trial *trial)
{
    const struct import_options *options = sample->options;

    *trial = (struct trial){.dialect = dialect_for(sample, separator)};
    int rc = take_rows(sample, trial);
    if (rc < 0 || trial->row_count == 0)
        return rc;
    if (options->columns.len)
        score_with_columns(trial, options->columns);
    else
        score_with_header(trial, options->header_line != 0);
    return 0;
}

/* Sets `rival` to a separator that does as well as the best, or 0. */
static int run_trials(struct sample *sample, const char *separators, struct trial *best,
                      char *rival)
{
    struct trial trial;

    for (const char *separator = separators; *separator; separator++) {
        int rc = run_trial(sample, *separator, &trial);

        if (rc < 0)
            return rc;
        /* Tabs hardly ever stand in running text, so they win a tie. */
        bool ties = trial.score && trial.score == best->score;
        if (separator == separators || trial.score > best->score || (ties && *separator == '\t')) {
            *best = trial;
            *rival = 0;
        } else if (ties) {
            *rival = *separator;
        }
    }
    return 0;
}

/* A title with commas in it may be just as wide as the table. 1 if the header could be one. */
static int could_be_title(const struct sample *sample, const struct trial *trial)
{
    const struct sample_row *header = &trial->rows[trial->header];

    if (!is_sentence(trial, trial->header))
        return 0;

    struct slice below = slice_tail(sample->text, header[1].offset);
    int rc = header_looks_like_data(trial->dialect, below, sample->at_end);
    if (rc != 0)
        return MIN(rc, 0);
    if (trial->header || header->is_set_apart || sample->text.data[header->offset] == '#')
        return 1;
    return header_stands_over_figures(trial->dialect, below, sample->at_end);
}

static int check_header(struct sample *sample, const struct trial *trial)
{
    const struct import_options *options = sample->options;
    const struct sample_row *header = &trial->rows[trial->header];

    if (options->columns.len || options->header_line || header->names_the_key ||
        header->is_exported_header)
        return 0;

    int rc = header_looks_like_data(trial->dialect, slice_tail(sample->text, header->offset),
                                    sample->at_end);
    if (rc > 0)
        return fail(EINVAL,
                    "line %" PRIu64
                    " looks like data, not a header: name the columns with --columns, "
                    "or if it is the header say --header %" PRIu64,
                    header->line, header->line);
    if (rc == 0)
        rc = could_be_title(sample, trial);
    if (rc > 0)
        return fail(EINVAL,
                    "line %" PRIu64 " could be the header or a title: say --header %" PRIu64
                    " or --header %" PRIu64,
                    header->line, header->line, header[1].line);
    return rc;
}

/* Whether the first row is a header beyond doubt, however few rows have come. */
static bool starts_plainly(const struct trial *trial)
{
    const struct sample_row *first = &trial->rows[0];

    if (trial->score <= 1 || trial->header != 0 || trial->row_count < 2)
        return false;
    return first->filled == first->count && first->filled * 2 > first[1].width &&
           !first->is_set_apart && !first->is_prose;
}

int shape_detect(struct sample *sample, char declared, enum sample_extent extent,
                 struct detection *found)
{
    const struct import_options *options = sample->options;
    bool is_tsv = options->format == IMPORT_TSV || options->format == IMPORT_RAW_TSV;
    char given[2] = {options->separator ? options->separator : is_tsv ? '\t' : declared};
    struct trial best = {0};
    char rival = 0;

    int rc = run_trials(sample, given[0] ? given : ",;|\t", &best, &rival);
    if (rc < 0)
        return rc;
    bool is_plain = extent == SAMPLE_PAUSED && !rival && starts_plainly(&best);
    if (!sample->at_end && !is_plain && best.row_count < SAMPLE_ROWS &&
        sample->text.len < SAMPLE_BYTES_MAX)
        return 0;
    if (rival)
        return fail(EINVAL, "both %c and %c could be the separator: say which with --separator",
                    best.dialect.separator, rival);

    bool has_tabs = best.dialect.separator == '\t';
    if (found->format == IMPORT_DETECT)
        found->format = has_tabs ? IMPORT_TSV : IMPORT_CSV;
    found->dialect = best.dialect;
    found->first_line = best.row_count ? best.rows[best.header].line : sample->line;
    found->skips_titles = best.header > 0;
    rc = best.row_count ? check_header(sample, &best) : 0;
    return rc < 0 ? rc : 1;
}
