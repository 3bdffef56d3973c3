/* The life of the process that serves a mount. */
#pragma once

#include "mount/daemon/options.h"
#include "mount/daemon/prepare.h"

/* Serves in this process until it is unmounted or told to stop by SIGTERM, SIGINT or SIGHUP. */
int daemon_serve(const struct mount_paths *paths, const struct mount_options *options);

/*
 * Serves in the background. Like fork(), this returns twice: here once the mount answers, or with
 * the reason why it never will, and in the daemon when it has finished.
 */
int daemon_spawn(const struct mount_paths *paths, const struct mount_options *options);
