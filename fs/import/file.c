/*
 * TABLE/.import, which has no way to be told that the input is complete but a close.
 *
 * As with a cell, the close that counts is the opener's, or else the last. A bad line fails the
 * write that brings it wherever possible, since shells ignore what close returns. If a process
 * that holds the file is killed, the input may be cut off, and none of it is stored.
 */
#include <fcntl.h>

#include "engine/base/report.h"
#include "engine/base/task.h"
#include "fs/import/import.h"
#include "fs/import/killed.h"
#include "fs/special.h"

struct upload {
    struct import *import;
    char table[TABLE_NAME_MAX + 1];
    bool has_new_data;
    bool is_flushed; /* since the last write */
    struct error failure;
    bool is_failure_logged; /* a failed write goes to .errors, and a failed flush does not */
};

static int log_note(void *arg, const char *text)
{
    struct upload *upload = arg;

    report(LOG_INFO, "%s/.import: %s", upload->table, text);
    return 0;
}

static int upload_open(const struct place *place, int flags, void **state)
{
    static const struct import_options defaults;
    const struct schema *schema;

    if ((flags & O_ACCMODE) == O_RDONLY)
        return fail(EINVAL, ".import is for writing; to export, read .csv, .jsonl or .cells");

    struct upload *upload = mem_zalloc(sizeof(*upload));
    int rc = upload ? store_schema(place->store, place->table, &schema) : -ENOMEM;
    if (rc >= 0) {
        struct import_listener listener = {.note = log_note, .arg = upload};

        memcpy(upload->table, schema->name, sizeof(upload->table));
        rc = import_open_existing(place->fs, schema, &defaults, listener, &upload->import);
        schema_unref(schema);
    }
    if (rc < 0)
        free(upload);
    else
        *state = upload;
    return rc;
}

static int remember(struct upload *upload, int rc)
{
    if (rc < 0)
        error_save(&upload->failure, rc);
    return rc;
}

static int upload_write(void *state, struct slice data)
{
    struct upload *upload = state;
    int rc = upload->failure.code ? error_raise(&upload->failure) : 0;

    upload->has_new_data = true;
    upload->is_flushed = false;
    if (rc == 0)
        rc = import_feed(upload->import, data);
    if (rc == 0)
        rc = import_catch_up(upload->import);
    upload->is_failure_logged = rc < 0;
    return remember(upload, rc);
}

static int store_input(struct upload *upload)
{
    int rc;

    upload->has_new_data = false;
    while ((rc = import_step(upload->import)) > 0) {
        if (task_check() < 0)
            return fail(EINTR, "interrupted, so only some rows are stored; import it again");
    }
    return rc;
}

static int upload_flush(void *state, enum closer closer)
{
    struct upload *upload = state;
    const struct task *task = task_current();

    upload->is_flushed = true;
    if (upload->failure.code || !upload->has_new_data)
        return 0;
    if (task && process_is_dying_of_a_signal(task->pid))
        return remember(upload, fail(ECANCELED, "the writer was killed, so the input may be cut "
                                                "off; none of it was stored"));
    if (closer == CLOSER_SOLE_WRITER)
        return import_check_end(upload->import);
    return closer == CLOSER_OPENER ? remember(upload, store_input(upload)) : 0;
}

static int refuse_unclosed(void)
{
    return fail(ECANCELED, "the mount ended before the input did, so none of it was stored");
}

static int upload_close(void *state)
{
    struct upload *upload = state;

    if (upload->has_new_data && !upload->failure.code)
        remember(upload, upload->is_flushed ? store_input(upload) : refuse_unclosed());
    import_close(upload->import);

    int rc = upload->failure.code && !upload->is_failure_logged ? error_raise(&upload->failure) : 0;
    free(upload);
    return rc;
}

const struct special import_special = {
    .name = ".import",
    .help = "Takes CSV, TSV, JSON Lines or .cells, with the key in the first column, and\n"
            "stores it at close if every line is good. For options, use `rowfs import`.\n"
            "  cat people.csv > .import\n",
    .in = IN_TABLE,
    .channel = &(const struct channel_ops){.open = upload_open,
                                           .write = upload_write,
                                           .flush = upload_flush,
                                           .close = upload_close},
};
