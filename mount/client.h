/* For subcommands that work through a mount's files, with the caller's permissions. */
#pragma once

#include "engine/base/buf.h"
#include "mount/mounts.h"

/* As mount_holding(), but EINVAL unless the mount is one of ours. */
int client_locate(const char *path, struct mount_entry *mount);

/*
 * As fail_errno(), for a call that has just failed on `path` or on a descriptor of it. The reason
 * is the daemon's own, if it gave one.
 */
int client_fail(const char *path);

/* Opens DIRECTORY/NAME, and returns the descriptor. */
int client_open(const char *directory, const char *name, int flags);

/* Writes all of `data` to a descriptor of a file at or under `path`. */
int client_send(int fd, const char *path, struct slice data);

/* As client_send(), and then prints all the replies, even those that came before a refusal. */
int client_converse(int fd, const char *path, struct slice data);

/* Adds the whole of DIRECTORY/NAME to `content`. */
int client_read(const char *directory, const char *name, struct buf *content);

/* Writes to DIRECTORY/NAME, such as a table's .ctl, with one call of write(2), and closes it. */
int client_write(const char *directory, const char *name, struct slice content);

/* Has the daemon run `VERB TABLE WORD...` for the table at `path`, which need not exist. */
int client_control_table(const char *verb, const char *path, char *const *words, int word_count);
