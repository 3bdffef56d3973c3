/* The client of fs/special/import/exchange.h. The daemon parses, sorts and writes. */
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "engine/transfer/import/common/options.h"
#include "fs/special/import/exchange.h"
#include "mount/cli/client/client.h"
#include "mount/cli/client/input.h"
#include "mount/cli/command.h"
#include "mount/cli/terminal/progress.h"

enum {
    REASONS_SHOWN = 10
};

struct import_client {
    const char *table_path;
    int fd;
    char *const *paths;
    int path_count;
    FILE *bad_lines;
    const char *bad_lines_name;
    uint64_t bad_count;
    bool is_bad_line_open; /* the last one ended its file without a newline */

    struct buf requests;
    struct buf replies;
    struct progress progress;
    bool is_done;
};

static void say(struct import_client *sender, const char *label, struct slice text)
{
    progress_clear(&sender->progress);
    fprintf(stderr, "%s", label);
    for (size_t i = 0; i < text.len; i++) {
        /* Reasons quote the input, which must not drive the terminal. */
        unsigned char c = (unsigned char)text.data[i];
        fputc(c < ' ' || c == 0x7f ? '?' : c, stderr);
    }
    fputc('\n', stderr);
}

static int keep_bad_line(struct import_client *sender, struct decoder in)
{
    struct slice reason = decode_string(&in);

    if (++sender->bad_count <= REASONS_SHOWN)
        say(sender, "rowfs: skipped ", reason);
    else if (sender->bad_count == REASONS_SHOWN + 1)
        say(sender, "rowfs: more are skipped; see ", slice_str(sender->bad_lines_name));
    if (sender->is_bad_line_open)
        fputc('\n', sender->bad_lines);
    sender->is_bad_line_open =
        !slice_ends_with(in.rest, SLICE("\n")) && !slice_ends_with(in.rest, SLICE("\r"));
    if (fwrite(in.rest.data, 1, in.rest.len, sender->bad_lines) < in.rest.len)
        return fail_errno("%s", sender->bad_lines_name);
    return 0;
}

static int take_reply(struct import_client *sender, enum frame_type type, struct slice payload)
{
    struct decoder in = {payload};

    if (type == FRAME_BAD_LINE)
        return keep_bad_line(sender, in);
    if (type == FRAME_PROGRESS) {
        uint64_t done = decode_u64(&in);

        sender->progress.total = decode_u64(&in);
        progress_update(&sender->progress, done);
        return 0;
    }
    sender->is_done = type == FRAME_DONE;
    say(sender, sender->is_done ? "" : "rowfs: ", payload);
    return 0;
}

static int take_replies(struct import_client *sender)
{
    struct buf *replies = &sender->replies;
    enum frame_type type;
    struct slice payload;
    ssize_t got = 0;

    buf_clear(replies);
    while (buf_reserve(replies, 16 * KIB) &&
           (got = read(sender->fd, replies->data + replies->len, 16 * KIB)) > 0)
        replies->len += (size_t)got;

    int rc = got < 0 ? client_fail(sender->table_path) : buf_status(replies);
    for (struct slice rest = buf_slice(replies); rc == 0 && frame_take(&rest, &type, &payload);)
        rc = take_reply(sender, type, payload);
    if (rc == 0 && sender->bad_lines && fflush(sender->bad_lines))
        rc = fail_errno("%s", sender->bad_lines_name);
    return rc;
}

/* Sends the requests, and handles the replies even if a request failed. */
static int exchange(struct import_client *sender)
{
    struct error refusal = {0};
    int rc = buf_status(&sender->requests);

    if (rc == 0)
        rc = client_send(sender->fd, sender->table_path, buf_slice(&sender->requests));
    if (rc < 0)
        error_save(&refusal, rc);
    buf_clear(&sender->requests);
    rc = take_replies(sender);
    return refusal.code ? error_raise(&refusal) : rc;
}

static int send_options(struct import_client *sender, const struct arguments *arguments,
                        const char *table)
{
    struct buf *requests = &sender->requests;

    frame_add(requests, FRAME_HELLO, SLICE(EXCHANGE_VERSION));
    for (size_t i = 0; i < arguments->option_count; i++) {
        const struct given_option *given = &arguments->options[i];

        frame_start(requests, FRAME_OPTION, strlen(given->option->name) + 1 + strlen(given->value));
        buf_printf(requests, "%s=%s", given->option->name, given->value);
    }
    frame_add(requests, FRAME_TABLE, slice_str(table));
    return exchange(sender);
}

static int send_file(struct import_client *sender, const char *path, uint64_t *done)
{
    struct cli_input *input;
    struct slice bytes;
    int rc = input_open(path, &input);

    if (rc < 0)
        return rc;
    if (sender->path_count > 1)
        frame_add(&sender->requests, FRAME_FILE, slice_str(input_name(path)));
    while (rc == 0 && (rc = input_read(input, &bytes)) > 0) {
        frame_add(&sender->requests, FRAME_DATA, bytes);
        rc = exchange(sender);
        progress_update(&sender->progress, *done + input_offset(input));
    }
    *done += input_offset(input);
    input_close(input);
    return rc;
}

static int send_files(struct import_client *sender, uint64_t total_bytes)
{
    uint64_t done = 0;
    int rc = 0;

    progress_begin(&sender->progress, "Reading", PROGRESS_BYTES, total_bytes);
    for (int i = 0; i < sender->path_count && rc == 0; i++)
        rc = send_file(sender, sender->paths[i], &done);
    return rc;
}

static int await_writing(struct import_client *sender)
{
    int rc = 0;

    progress_clear(&sender->progress);
    progress_begin(&sender->progress, "Writing", PROGRESS_ROWS, 0);
    while (rc == 0 && !sender->is_done) {
        frame_start(&sender->requests, FRAME_STEP, 0);
        rc = exchange(sender);
    }
    return rc;
}

/* Finds a wrong name before any file is read. The total is 0 if a pipe leaves it unknown. */
static int check_files(const struct import_client *sender, uint64_t *total_bytes)
{
    struct stat input, output;
    bool has_output = sender->bad_lines_name && stat(sender->bad_lines_name, &output) == 0;
    bool has_size = true;

    for (int i = 0; i < sender->path_count; i++) {
        const char *path = sender->paths[i];
        bool is_stdin = strcmp(path, "-") == 0;

        if (is_stdin ? fstat(STDIN_FILENO, &input) : access(path, R_OK) || stat(path, &input))
            return client_fail(input_name(path));
        if (has_output && S_ISREG(input.st_mode) && input.st_dev == output.st_dev &&
            input.st_ino == output.st_ino)
            return fail(EINVAL, "--skip-bad would overwrite the input; name another file");
        has_size &= S_ISREG(input.st_mode);
        *total_bytes = has_size ? *total_bytes + (uint64_t)input.st_size : 0;
    }
    return 0;
}

static int open_bad_lines(struct import_client *sender)
{
    sender->bad_lines = fopen(sender->bad_lines_name, "we");
    return sender->bad_lines ? 0 : fail_errno("%s", sender->bad_lines_name);
}

/* As client_locate_table(), but a table that exists may be named in any way, such as by a dot. */
static int locate_table(const char *path, struct mount_entry *mount)
{
    int rc = client_locate(path, mount);

    if (rc == -ENOENT)
        return client_locate_table(path, mount);
    if (rc == 0 && (!*mount->inside || strchr(mount->inside + 1, '/')))
        return fail(EINVAL, "%s is not a table; tables lie directly in %s", path, mount->point);
    return rc;
}

static int import(struct import_client *sender, const struct arguments *arguments)
{
    struct mount_entry mount;
    uint64_t total_bytes = 0;
    int rc = locate_table(sender->table_path, &mount);

    if (rc == 0)
        rc = check_files(sender, &total_bytes);
    if (rc == 0)
        rc = sender->fd = client_open(mount.point, EXCHANGE_FILE, O_RDWR);
    if (rc >= 0)
        rc = send_options(sender, arguments, mount.inside + 1);
    if (rc == 0 && sender->bad_lines_name)
        rc = open_bad_lines(sender);
    if (rc == 0)
        rc = send_files(sender, total_bytes);
    return rc < 0 ? rc : await_writing(sender);
}

static int run(const struct arguments *arguments)
{
    struct import_options checked = {0};
    struct import_client sender = {
        .table_path = arguments->operands[0],
        .paths = arguments->operands + 1,
        .path_count = arguments->operand_count - 1,
        .bad_lines_name = option_value(arguments, "skip-bad"),
        .fd = -1,
    };

    for (size_t i = 0; i < arguments->option_count; i++) {
        const struct given_option *given = &arguments->options[i];

        if (import_options_set(&checked, slice_str(given->option->name), slice_str(given->value)))
            return EXIT_USAGE;
    }
    if (import_options_check(&checked, checked.format) < 0)
        return EXIT_USAGE;

    int rc = import(&sender, arguments);
    progress_clear(&sender.progress);
    if (sender.bad_lines && fclose(sender.bad_lines) && rc == 0)
        rc = fail_errno("%s", sender.bad_lines_name);
    if (sender.fd >= 0)
        close(sender.fd);
    buf_release(&sender.requests);
    buf_release(&sender.replies);
    return rc;
}

static const struct command_option options[] = {
    {"key", 'k', "COL[,COL...]", "the key's columns (default: the first)"},
    {"key-as", 0, "RECIPE", "reshape or generate the key: reverse, hash, descending or sequence"},
    {"family", 0, "F", "for names without one (default: the table's only one, or d)"},
    {"whole-names", 0, NULL, "take no colon in a name to mark a family"},
    {"columns", 0, "A,B,...", "the names, for a file with no header"},
    {"header", 0, "LINE", "the line that the header is on"},
    {"ragged", 0, NULL, "let lines leave off their last fields"},
    {"format", 0, "F", "csv, raw-csv, tsv, raw-tsv, jsonl or cells"},
    {"separator", 0, "C", "one character, or the word tab"},
    {"encoding", 0, "NAME", "any that iconv -l lists (default: UTF-8)"},
    {"type", 0, "COL=TYPE", "declare a column's type; may be repeated"},
    {"infer-types", 0, NULL, "declare the other columns' types from the whole input"},
    {"null", 0, "TEXT", "a text that means no value, such as NA; may be repeated"},
    {"thousands", 0, "C", "the thousands separator in columns of a numeric type"},
    {"decimal", 0, "C", "their decimal mark (default: a point)"},
    {"strict", 0, NULL, "store nothing if there is any warning"},
    {"skip-bad", 0, "FILE", "put bad lines in FILE, and import the rest"},
    {"changed-only", 0, NULL, "write only the cells that differ"},
    {"prune", 0, NULL, "delete the rows that the input lacks"},
    {"dry-run", 'n', NULL, "check and count, but write nothing", .abbreviation = "d"},
    {0},
};

const struct command import_command = {
    .name = "import",
    .operands = "MNT/TABLE FILE...",
    .summary = "Load CSV, TSV, JSON Lines or .cells into a table",
    .help = "FILE may be - for standard input. The format, separator and header are detected,\n"
            "as are gzip, zstd, bzip2 and xz. Several files are matched by column name.\n"
            "Nothing is stored unless every line is good. A missing table is created, and\n"
            "appears complete or not at all; in an existing one each row changes at once.\n"
            "\n"
            "  rowfs import mnt/users people.csv --key id\n"
            "  rowfs import mnt/sales 2025-*.csv.gz\n"
            "  rowfs import mnt/users tonight.csv --changed-only --prune\n"
            "  rowfs import mnt/flights flights.csv --key-as sequence --null NA --infer-types\n",
    .options = options,
    .min_operands = 2,
    .max_operands = OPERANDS_ANY,
    .run = run,
};
