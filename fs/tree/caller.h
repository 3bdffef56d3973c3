/* Who is asking, and what they may do. */
#pragma once

#include "fs/tree/tree.h"

struct caller {
    uid_t uid;
    gid_t gid;
    pid_t pid; /* a thread's id; 0 if it is outside our namespace */
};

struct caller caller_current(void);

/* Has this thread's task act for `caller`, and returns whom it acted for until now. */
struct caller caller_become(struct caller caller);

/* Whether the caller is that thread, or another of the same process. */
bool caller_shares_process(pid_t thread);

bool caller_in_group(gid_t gid);

/* 022 if it cannot be found out. */
mode_t caller_umask(void);

/* fs_permit() for a schema at hand, or with NULL for the root. It takes X_OK too. */
int caller_permit(const struct fs *fs, const struct schema *schema, int access);
