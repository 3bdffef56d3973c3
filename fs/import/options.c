#include "fs/import/options.h"

#include "engine/base/units.h"
#include "engine/schema.h"

static int set_format(struct import_options *options, struct slice name)
{
    static const char *const names[] = {
        [IMPORT_CSV] = "csv",         [IMPORT_RAW_CSV] = "raw-csv", [IMPORT_TSV] = "tsv",
        [IMPORT_RAW_TSV] = "raw-tsv", [IMPORT_JSONL] = "jsonl",     [IMPORT_CELLS] = "cells",
    };

    for (size_t format = IMPORT_CSV; format < ARRAY_SIZE(names); format++) {
        if (slice_is(name, names[format])) {
            options->format = (enum import_format)format;
            return 0;
        }
    }
    return fail(EINVAL, "--format takes csv, raw-csv, tsv, raw-tsv, jsonl or cells, not '%.*s'",
                SLICE_ARG(name));
}

static int set_separator(struct import_options *options, struct slice text)
{
    if (slice_is(text, "tab") || slice_is(text, "\\t"))
        text = SLICE("\t");
    if (text.len != 1 || (text.data[0] & 0x80) || strchr("\"\r\n", text.data[0]))
        return fail(EINVAL, "--separator takes the word tab, or one ASCII character other than a "
                            "quote or a line end");
    options->separator = text.data[0];
    return 0;
}

static int set_header(struct import_options *options, struct slice text)
{
    if (!parse_count(text, &options->header_line) || options->header_line == 0)
        return fail(EINVAL, "--header takes the number of the header's line, from 1; for a file "
                            "without one use --columns");
    return 0;
}

static int set_text(struct slice *option, struct slice key, struct slice value)
{
    *option = value;
    return value.len ? 0 : fail(EINVAL, "--%.*s cannot be empty", SLICE_ARG(key));
}

int import_options_set(struct import_options *options, struct slice key, struct slice value)
{
    if (slice_is(key, "format"))
        return set_format(options, value);
    if (slice_is(key, "encoding"))
        return set_text(&options->encoding, key, value);
    if (slice_is(key, "separator"))
        return set_separator(options, value);
    if (slice_is(key, "header"))
        return set_header(options, value);
    if (slice_is(key, "columns"))
        return set_text(&options->columns, key, value);
    if (slice_is(key, "key"))
        return set_text(&options->key, key, value);
    if (slice_is(key, "key-as"))
        return recipe_find(value, &options->recipe);
    if (slice_is(key, "family")) {
        options->family = value;
        return family_name_check(value);
    }

    if (slice_is(key, "skip-bad"))
        options->skip_bad = true;
    else if (slice_is(key, "changed-only"))
        options->changed_only = true;
    else if (slice_is(key, "prune"))
        options->prune = true;
    else if (slice_is(key, "dry-run"))
        options->dry_run = true;
    else
        return fail(EINVAL, "import has no option --%.*s", SLICE_ARG(key));
    return 0;
}

int import_options_check(const struct import_options *options, enum import_format format)
{
    bool shapes_a_table = options->separator || options->header_line || options->columns.len;

    if (shapes_a_table && (format == IMPORT_JSONL || format == IMPORT_CELLS))
        return fail(EINVAL, "--separator, --header and --columns apply only to CSV and TSV");
    if (format == IMPORT_CELLS && (options->key.len || options->family.len))
        return fail(EINVAL, "--key and --family do not apply to .cells, whose lines name both");
    return 0;
}
