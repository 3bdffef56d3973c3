/*
 * An observer that records who changed what, in the same atomic batch as the change.
 *
 *   cc -shared -fPIC -o audit.so audit.c
 *   rowfs mount -o coprocessor=audit.so data mnt
 *   mkdir mnt/audit mnt/users && echo observers=audit > mnt/users/.schema
 *
 * The history of users/ROW is then in audit/ROW/log:users, a line for each change.
 */
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

#include <rowfs_coprocessor.h>

static struct rowfs_bytes bytes_of(const char *text)
{
    return (struct rowfs_bytes){text, strlen(text)};
}

/* A column's name is the caller's own bytes, and must not be able to forge a line. */
static char *add_name(char *to, struct rowfs_bytes name)
{
    for (size_t i = 0; i < name.len && i < 128; i++) {
        unsigned char c = (unsigned char)name.data[i];

        *to++ = c < ' ' || c == 0x7f ? '?' : (char)c;
    }
    return to;
}

static int record(struct rowfs_event *event, enum rowfs_mutation_kind kind,
                  const struct rowfs_cell *cell)
{
    const char *verb = kind == ROWFS_PUT ? "put" : kind == ROWFS_APPEND ? "append" : "del";
    char line[400];
    char *end = line + snprintf(line, 100, "%lld uid=%u %s ", (long long)time(NULL),
                                event->request->uid, verb);

    end = add_name(end, kind == ROWFS_DELETE_ROW ? bytes_of("row") : cell->family);
    if (kind != ROWFS_DELETE_ROW && kind != ROWFS_DELETE_FAMILY) {
        *end++ = ':';
        end = add_name(end, cell->qualifier);
    }
    *end++ = '\n';

    struct rowfs_cell entry = {
        .row = cell->row,
        .family = bytes_of("log"),
        .qualifier = bytes_of(event->request->table),
        .value = {line, (size_t)(end - line)},
        .version = ROWFS_VERSION_NEWEST,
    };
    return event->add(event, "audit", ROWFS_APPEND, &entry);
}

static int guard_rows(struct rowfs_event *event, const struct rowfs_change *change)
{
    if (change->kind != ROWFS_TRUNCATE && change->kind != ROWFS_RESTORE)
        return 0;
    return event->host->refuse(EPERM, "that would change the rows of %s without a trace",
                               event->request->table);
}

static const struct rowfs_observer audit = {
    .name = "audit",
    .before_put = record,
    .before_delete = record,
    .before_schema = guard_rows,
};

static const struct rowfs_observer *const observers[] = {&audit, NULL};

const struct rowfs_module rowfs_module = {.abi = ROWFS_COPROCESSOR_ABI, .observers = observers};
