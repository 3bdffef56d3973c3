/* .changes and its kin: files whose reads wait for the next change to a table. */
#include <fcntl.h>

#include "engine/base/task.h"
#include "engine/coprocessor/coprocessor.h"
#include "fs/feed/lines.h"
#include "fs/special.h"

extern const struct special changes_special, changes_all_special, changes_jsonl_special;

struct follower {
    struct feed_reader *reader;
    struct read_guard *guard; /* the feed lies below the observers */
    struct error refusal;     /* an observer's, which ends the feed so that it has no gap */
    void (*format)(struct buf *out, const struct change *change);
    struct buf text;
    size_t sent; /* of `text` */
};

static void wake(void *fs)
{
    fs_wake(fs);
}

static int changes_close(void *state)
{
    struct follower *follower = state;

    feed_close(follower->reader);
    read_guard_close(follower->guard);
    buf_release(&follower->text);
    free(follower);
    return 0;
}

static int changes_open(const struct place *place, int flags, void **state)
{
    struct feed_request request = {
        .table = place->table,
        .existing_first = place->special == &changes_all_special,
        .wake = wake,
        .arg = place->fs,
    };

    if ((flags & O_ACCMODE) != O_RDONLY)
        return fail(EACCES, "%s can only be read; to apply changes, write them to .batch",
                    place->special->name);

    struct follower *follower = mem_zalloc(sizeof(*follower));
    if (!follower)
        return -ENOMEM;

    int rc = read_guard_open(place->store, place->table, &follower->guard);
    if (rc == 0)
        rc = feed_open(place->store, &request, &follower->reader);
    if (rc < 0) {
        changes_close(follower);
        return rc;
    }
    follower->format =
        place->special == &changes_jsonl_special ? change_format_json : change_format_batch;
    *state = follower;
    return 0;
}

static int next_change(struct follower *follower, struct change *change)
{
    const struct mutation *put = &change->mutation;

    if (follower->refusal.code)
        return error_raise(&follower->refusal);

    int rc = feed_next(follower->reader, change);
    if (rc <= 0 || mutation_is_delete(put))
        return rc;
    rc = read_guard_show(follower->guard,
                         &(struct cell){put->row, put->family, put->qualifier, put->value,
                                        .size = put->value.len, .version = put->version});
    if (rc < 0)
        error_save(&follower->refusal, rc);
    return rc < 0 ? rc : 1;
}

/* With some text, the end or an error can wait: the feed repeats them. */
static int gather(struct follower *follower, size_t size)
{
    bool was_holding = task_hold_interrupts(true); /* an interrupted cursor could not go on */
    struct change change;
    int rc = 0;

    follower->text.len = follower->sent = 0;
    while (!follower->text.failed && follower->text.len < size &&
           (rc = next_change(follower, &change)) > 0)
        follower->format(&follower->text, &change);
    task_hold_interrupts(was_holding);
    return follower->text.len ? 0 : rc;
}

static int changes_read(void *state, size_t size, struct buf *out)
{
    struct follower *follower = state;
    int rc = follower->sent == follower->text.len ? gather(follower, size) : 0;

    /* A change that was lost for want of memory ends the feed, since this never clears. */
    if (follower->text.failed)
        return buf_status(&follower->text);
    if (rc < 0)
        return rc;

    struct slice unsent = slice_tail(buf_slice(&follower->text), follower->sent);
    buf_add_slice(out, slice_head(unsent, MIN(size, unsent.len)));
    if (!out->failed)
        follower->sent += MIN(size, unsent.len);
    return buf_status(out);
}

static const struct channel_ops changes_channel = {
    .open = changes_open,
    .read = changes_read,
    .close = changes_close,
};

const struct special changes_special = {
    .name = ".changes",
    .help = "Waits, and prints each change committed since it was opened, as .batch lines.\n"
            "A reader that falls 64M behind gets EOVERFLOW, never a gap.\n"
            "  cat .changes\n",
    .in = IN_TABLE,
    .channel = &changes_channel,
};

const struct special changes_all_special = {
    .name = ".changes.all",
    .help = "All that the table holds, and then its changes: enough to keep a mirror.\n"
            "  cat .changes.all > ../mirror/.batch\n",
    .in = IN_TABLE,
    .channel = &changes_channel,
};

const struct special changes_jsonl_special = {
    .name = ".changes.jsonl",
    .help = "The changes as JSON objects, with op, row, column, version and value.\n"
            "  jq -r .row .changes.jsonl\n",
    .in = IN_TABLE,
    .channel = &changes_channel,
};
