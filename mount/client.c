#include "mount/client.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "engine/base/units.h"

int client_locate(const char *path, struct mount_entry *mount)
{
    int rc = mount_holding(path, mount);

    if (rc == 0 && !mount->is_rowfs)
        return fail(EINVAL, "%s is not in a rowfs mount; 'findmnt -t fuse.rowfs' lists them", path);
    return rc;
}

static int join(char path[PATH_MAX], const char *directory, const char *name)
{
    if (snprintf(path, PATH_MAX, "%s/%s", directory, name) >= PATH_MAX)
        return fail(ENAMETOOLONG, "%.200s...: the path is too long", directory);
    return 0;
}

/* Leaves errno set if it fails. */
static bool read_file(const char *path, struct buf *content)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    char block[16384];
    ssize_t got;
    int saved;

    if (fd < 0)
        return false;
    while ((got = read(fd, block, sizeof(block))) > 0)
        buf_add(content, block, (size_t)got);
    saved = errno;
    close(fd);
    errno = saved;
    return got == 0;
}

/* The path may be one that could not be made, so fall back on its directories. */
static bool find_reason_file(const char *path, char file[PATH_MAX])
{
    struct mount_entry mount;
    char nearest[PATH_MAX];
    char *slash;

    snprintf(nearest, sizeof(nearest), "%s%s", *path == '/' ? "" : "./", path);
    while (client_locate(nearest, &mount) < 0) {
        slash = strrchr(nearest, '/');
        if (!slash)
            return false;
        *slash = '\0';
    }
    return join(file, mount.point, ".reason") == 0;
}

int client_fail(const char *path)
{
    int code = errno;
    struct buf text = {0};
    struct slice reason;
    struct slice number;
    char file[PATH_MAX];
    int64_t refused = 0;

    if (find_reason_file(path, file))
        read_file(file, &text);
    reason = slice_trim(buf_slice(&text));
    if (slice_cut(&reason, '\t', &number) && parse_count(number, &refused) && refused == code)
        error_set("%.*s", (int)reason.len, reason.data);
    else if (code == ENOTCONN)
        error_set("%s: the mount's daemon has died; run 'rowfs mount' again", path);
    else
        error_set("%s: %s", path, strerror(code));
    buf_release(&text);
    return error_negative(-code);
}

int client_read(const char *directory, const char *name, struct buf *content)
{
    char path[PATH_MAX];
    int rc = join(path, directory, name);

    if (rc < 0)
        return rc;
    return read_file(path, content) ? buf_status(content) : client_fail(path);
}

int client_write(const char *directory, const char *name, struct slice content)
{
    char path[PATH_MAX];
    int rc = join(path, directory, name);
    ssize_t written;
    int fd;

    if (rc < 0)
        return rc;
    fd = open(path, O_WRONLY | O_CLOEXEC);
    if (fd < 0)
        return client_fail(path);
    written = write(fd, content.data, content.len);
    if (written < 0)
        rc = client_fail(path);
    else if ((size_t)written < content.len)
        rc = fail(EIO, "%s took only %zd of %zu bytes", path, written, content.len);
    if (close(fd) < 0 && rc == 0)
        rc = client_fail(path);
    return rc;
}
