#include "fs/import/import.h"

#include <inttypes.h>
#include <stdio.h>

#include "engine/base/task.h"
#include "engine/query/sort/spill.h"
#include "fs/import/read/reader.h"
#include "fs/import/update.h"

enum {
    STEP_BYTES = 32 * MIB,
    CELL_OVERHEAD = 64, /* as a batch counts it */
};

enum phase {
    PHASE_READING,
    PHASE_SURVEYING, /* for what only sorted input shows: repeats, row sizes, versions */
    PHASE_WRITING,
    PHASE_DONE,
};

struct import {
    struct fs *fs;
    const struct import_options *options;
    struct import_listener listener;
    enum phase phase;
    struct import_counts counts;

    struct schema *draft; /* the table as it will be; its id is 0 if it is new */
    struct reader *reader;
    struct stage *stage;
    uint64_t staged_bytes;

    struct staged_cell cell;
    bool cell_waits; /* for the rows before it to be pruned */

    uint64_t row_bytes; /* of the row being surveyed */
    int64_t versions;   /* of its column */

    struct loader *loader;
    int64_t load_version;
    struct update update; /* in use if it has a table */
    uint64_t cells_seen;
};

static uint64_t weight(struct slice row, const struct field *field)
{
    return CELL_OVERHEAD + row.len + field->family.len + field->qualifier.len + field->value.len;
}

static int stage_record(void *arg, const struct record *record)
{
    struct import *import = arg;

    import->counts.records++;
    for (size_t i = 0; i < record->count; i++)
        import->staged_bytes += weight(record->row, &record->fields[i]);
    return stage_add(import->stage, record);
}

static int skip_line(void *arg, struct slice text, const char *reason)
{
    struct import *import = arg;

    import->counts.skipped++;
    return import->listener.bad_line(import->listener.arg, text, reason);
}

static int note(void *arg, const char *text)
{
    struct import *import = arg;

    return import->listener.note(import->listener.arg, text);
}

/* Takes over the draft. */
static int open_draft(struct fs *fs, struct schema *draft, const struct import_options *options,
                      struct import_listener listener, struct import **opened)
{
    struct import *import = draft ? mem_alloc(sizeof(*import)) : NULL;
    struct settings settings;

    if (!import) {
        schema_unref(draft);
        return -ENOMEM;
    }
    *import = (struct import){fs, options, listener, PHASE_READING, .draft = draft};
    store_settings(fs_store(fs), &settings);

    struct reader_sink sink = {stage_record, skip_line, note, import};
    int rc = reader_open(options, draft, settings.max_value_size, sink, &import->reader);
    if (rc == 0)
        rc = stage_open(spill_directory(fs_store(fs)), &import->stage);
    if (rc < 0)
        import_close(import);
    else
        *opened = import;
    return rc;
}

int import_open_existing(struct fs *fs, const struct schema *table,
                         const struct import_options *options, struct import_listener listener,
                         struct import **opened)
{
    /* The counts of these tell what the table holds. */
    bool reads = options->changed_only || options->prune || options->dry_run;
    int rc = reads ? fs_permit(fs, table->id, R_OK) : 0;

    if (rc == 0 && !options->dry_run)
        rc = fs_permit(fs, table->id, W_OK);
    return rc < 0 ? rc : open_draft(fs, schema_clone(table), options, listener, opened);
}

int import_open(struct fs *fs, struct slice name, const struct import_options *options,
                struct import_listener listener, struct import **opened)
{
    const struct schema *table;
    struct schema *draft;
    int rc = store_find(fs_store(fs), 0, name, &table);

    if (rc == -ENOENT) {
        rc = fs_draft_table(fs, name, &draft);
        return rc < 0 ? rc : open_draft(fs, draft, options, listener, opened);
    }
    if (rc < 0)
        return rc;
    rc = import_open_existing(fs, table, options, listener, opened);
    schema_unref(table);
    return rc;
}

static void end_writing(struct import *import)
{
    if (import->loader)
        import->loader->ops->abandon(import->loader);
    import->loader = NULL;
    update_release(&import->update);
    import->update = (struct update){0};
    stage_close(import->stage);
    import->stage = NULL;
    import->phase = PHASE_DONE;
}

void import_close(struct import *import)
{
    if (!import)
        return;
    end_writing(import);
    reader_close(import->reader);
    schema_unref(import->draft);
    free(import);
}

static int start_over(struct import *import)
{
    if (reader_ended_mid_line(import->reader))
        return fail(EINVAL, "the last line had no newline and has been imported as it was, so "
                            "nothing can follow it; open .import again");
    import->counts = (struct import_counts){0};
    import->staged_bytes = import->cells_seen = 0;
    import->phase = PHASE_READING;
    return stage_open(spill_directory(fs_store(import->fs)), &import->stage);
}

int import_feed(struct import *import, struct slice bytes)
{
    int rc = import->phase == PHASE_DONE ? start_over(import) : 0;
    bool was_held = task_hold_interrupts(true);

    task_will_block();
    if (rc == 0)
        rc = reader_feed(import->reader, bytes);
    task_hold_interrupts(was_held);
    return rc;
}

int import_catch_up(struct import *import)
{
    return reader_catch_up(import->reader);
}

int import_check_end(const struct import *import)
{
    task_will_block();
    return reader_check_end(import->reader);
}

static int check_prune(const struct import *import)
{
    struct repeats repeats = stage_repeats(import->stage);

    if (import->counts.skipped)
        return fail(EINVAL, "--prune would delete the rows of the bad lines; mend those first");
    if (import->counts.records == 0)
        return fail(EINVAL, "the input has no rows, so --prune would delete them all; to do that, "
                            "write truncate to the table's .ctl");
    if (reader_ended_mid_line(import->reader))
        return fail(EINVAL, "the last line has no newline, so the input may be cut off, and "
                            "--prune needs all of it; if it is whole, add the newline");
    if (repeats.count)
        return fail(EINVAL,
                    "lines %" PRIu64 " and %" PRIu64 " have the same key, and --prune needs each "
                    "key once; is --key right?",
                    repeats.earlier_line, repeats.later_line);
    return 0;
}

static int start_writing(struct import *import)
{
    struct store *store = fs_store(import->fs);
    int rc = import->options->prune ? check_prune(import) : 0;

    if (rc == 0)
        rc = stage_rewind(import->stage);
    if (rc < 0)
        return rc;

    import->phase = PHASE_WRITING;
    import->load_version = store_now_ms(store);
    import->update =
        (struct update){import->fs, import->draft->id, import->options, &import->counts};
    if (import->draft->id || import->options->dry_run)
        return 0;
    return store_load(store, import->draft, &import->loader);
}

static int finish_reading(struct import *import)
{
    int rc = reader_finish(import->reader);

    if (rc < 0)
        return rc;

    bool needs_survey = import->draft->id ? import->staged_bytes > UPDATE_ROW_BYTES_MAX
                                          : stage_is_versioned(import->stage);
    if (!needs_survey && !import->options->prune)
        return start_writing(import);
    import->phase = PHASE_SURVEYING;
    return stage_rewind(import->stage);
}

static int survey_cell(struct import *import, const struct staged_cell *cell)
{
    struct schema *draft = import->draft;

    import->row_bytes =
        (cell->starts_row ? 0 : import->row_bytes) + weight(cell->row, &cell->field);
    if (draft->id && import->row_bytes > UPDATE_ROW_BYTES_MAX)
        return fail(EFBIG,
                    "the row '%.*s' is too large to write at once; only a new table takes more "
                    "than 255M in a row",
                    SLICE_ARG(cell->row));

    /* A new table keeps as many versions as it is given. */
    import->versions = cell->starts_column ? 1 : import->versions + 1;
    int family = import->versions > 1 ? schema_family_index(draft, cell->field.family) : -1;
    if (family >= 0 && draft->families[family].retention.versions < import->versions)
        draft->families[family].retention.versions = import->versions;
    return 0;
}

static int load_cell(struct import *import, const struct staged_cell *staged)
{
    struct cell cell = {
        .row = staged->row,
        .family = staged->field.family,
        .qualifier = staged->field.qualifier,
        .value = staged->field.value,
        .size = staged->field.value.len,
        .version = staged->version == VERSION_NEXT ? import->load_version : staged->version,
    };

    if (staged->field.is_absent)
        return 0;
    import->counts.cells++;
    return import->loader ? import->loader->ops->add(import->loader, &cell) : 0;
}

static int commit_load(struct import *import)
{
    struct loader *loader = import->loader;

    if (!loader)
        return 0;
    import->loader = NULL;
    return loader->ops->commit(loader, &import->draft->id);
}

static int give_warnings(struct import *import)
{
    struct repeats repeats = stage_repeats(import->stage);
    char text[ERROR_MESSAGE_MAX];
    int rc = 0;

    import->counts.repeated = repeats.count;
    if (repeats.count) {
        snprintf(text, sizeof(text),
                 "warning: line %" PRIu64 " repeats the key of line %" PRIu64
                 "; wherever a key is repeated, the later line wins",
                 repeats.later_line, repeats.earlier_line);
        rc = note(import, text);
    }
    if (rc == 0 && import->counts.too_old) {
        snprintf(text, sizeof(text),
                 "warning: %" PRIu64 " of the versions were left out, being older than the table "
                 "keeps; see versions and ttl in its .schema",
                 import->counts.too_old);
        rc = note(import, text);
    }
    return rc;
}

static int finish_writing(struct import *import)
{
    int rc = import->update.table ? update_finish(&import->update) : commit_load(import);

    if (rc == 0)
        rc = give_warnings(import);
    end_writing(import);
    return rc;
}

static int write_cell(struct import *import, const struct staged_cell *cell)
{
    import->counts.rows += cell->starts_row;
    import->cells_seen++;
    return import->update.table ? update_add(&import->update, cell) : load_cell(import, cell);
}

static int continue_pass(struct import *import)
{
    bool is_survey = import->phase == PHASE_SURVEYING;
    bool prunes = !is_survey && import->options->prune && import->update.table;
    struct staged_cell *cell = &import->cell;

    for (uint64_t bytes = 0; bytes < STEP_BYTES; bytes += weight(cell->row, &cell->field)) {
        int found = import->cell_waits ? 1 : stage_next(import->stage, cell);
        int rc = MIN(found, 0);

        if (rc == 0 && prunes && (!found || cell->starts_row))
            rc = update_prune(&import->update, found ? cell : NULL);
        import->cell_waits = rc > 0 && found;
        if (rc != 0)
            return MIN(rc, 0);
        if (!found)
            return is_survey ? start_writing(import) : finish_writing(import);
        rc = is_survey ? survey_cell(import, cell) : write_cell(import, cell);
        if (rc < 0)
            return rc;
    }
    return 0;
}

int import_step(struct import *import)
{
    bool was_held = task_hold_interrupts(true);
    int rc = 0;

    task_will_block();
    if (import->phase == PHASE_READING)
        rc = finish_reading(import);
    if (rc == 0 && import->phase != PHASE_DONE)
        rc = continue_pass(import);
    task_hold_interrupts(was_held);
    return rc < 0 ? rc : import->phase != PHASE_DONE;
}

struct import_counts import_counts(const struct import *import)
{
    return import->counts;
}

uint64_t import_progress(const struct import *import)
{
    if (import->stage && stage_is_versioned(import->stage))
        return MIN(import->cells_seen, import->counts.records);
    return import->counts.rows;
}
