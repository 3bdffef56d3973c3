/* What check, backup and salvage share: a progress bar, problems on standard output, folders. */
#pragma once

#include "engine/local/care/care.h"
#include "mount/progress.h"

struct shown_audit {
    struct audit audit;
    struct progress progress;
};

void shown_audit_begin(struct shown_audit *shown, const char *label);

/* Opens a data directory that nothing is writing to. */
int open_idle_directory(const char *path, struct env **env);

/* Opens a folder to write a copy in, making it if it is missing. */
int open_target_directory(const char *path, struct env **env);

void close_directory(struct env *env); /* NULL is fine */
