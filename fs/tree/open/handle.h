/* What every open file and directory has. Each kind embeds this first, and is one allocation. */
#pragma once

#include "fs/tree/caller.h"
#include "fs/tree/path/site.h"

struct handle {
    const struct handle_ops *ops;
    struct fs *fs;
    struct node *node;
    struct caller opener;
    int flags;
    struct list link; /* in the tree's list */
};

/* Only `release` is needed. It does not free the handle itself. */
struct handle_ops {
    int (*read)(struct handle *handle, const struct fs_read *read, struct buf *out);
    int (*write)(struct handle *handle, struct slice data, uint64_t offset, bool appends);
    int (*flush)(struct handle *handle, uint64_t lock_owner);
    int (*sync)(struct handle *handle);
    int (*release)(struct handle *handle);
    bool flush_fails_often; /* and `release` fails too if it mattered */
};

/* Makes it an open of the site's node. From here on, only fs_release() ends it. */
void handle_init(struct handle *handle, const struct handle_ops *ops, const struct site *site,
                 int flags);

static inline bool flags_read(int flags)
{
    return (flags & O_ACCMODE) != O_WRONLY;
}

static inline bool flags_write(int flags)
{
    return (flags & O_ACCMODE) != O_RDONLY || (flags & O_TRUNC);
}

/* What a stat depends on, beyond the path. */
struct facts {
    uint64_t size;
    struct timespec mtime;
    mode_t mode;           /* a scratch file's own permissions, or 0 */
    int64_t expires_at_ms; /* 0 if they must not be cached at all */
    bool is_removed;
};

/* These return 1 if the site exists, and 0 if not. */
int site_facts(struct site *site, struct handle *handle, struct facts *facts);
int site_exists(struct site *site);

/* Ends a call that made the site's name, or found it: it counts as a lookup. */
void site_enter(struct site *site, const struct facts *facts, struct fs_entry *entry);

/* Needed before adding a name to a row or a column: 0, or ESTALE if that is gone. */
int site_require_directory(struct fs *fs, struct node *directory);

/* Keeps the row (and column) that holds the site listed, if this may take its last cell away. */
int site_hold_directories(const struct site *site);

/* After that change: keeps listed just those that it left empty. */
void site_settle_directories(const struct site *site);
