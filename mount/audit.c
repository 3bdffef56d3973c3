#include "mount/audit.h"

#include <stdio.h>

#include "mount/prepare.h"

static struct shown_audit *shown_of(struct audit *audit)
{
    return container_of(audit, struct shown_audit, audit);
}

static void show_problem(struct audit *audit, const char *problem)
{
    progress_clear(&shown_of(audit)->progress);
    puts(problem);
    fflush(stdout);
}

static void show_progress(struct audit *audit)
{
    shown_of(audit)->progress.total = audit->total_bytes;
    progress_update(&shown_of(audit)->progress, audit->done_bytes);
}

void shown_audit_begin(struct shown_audit *shown, const char *label)
{
    shown->audit = (struct audit){.on_problem = show_problem, .on_progress = show_progress};
    progress_begin(&shown->progress, label, PROGRESS_BYTES, 0);
}

int open_idle_directory(const char *path, struct env **env)
{
    int rc = env_open_directory(path, true, env);

    if (rc == -EBUSY)
        return fail(EBUSY, "%s is mounted; unmount it first, or make a backup and use that", path);
    return rc;
}

int open_target_directory(const char *path, struct env **env)
{
    char absolute[PATH_MAX];
    int rc = make_directory(path, 0700, absolute);

    if (rc == 0)
        rc = env_open_directory(path, false, env);
    if (rc == -EBUSY)
        return fail(EBUSY, "%s is mounted, or another copy is being made there", path);
    return rc;
}

void close_directory(struct env *env)
{
    if (env)
        env->ops->destroy(env);
}
