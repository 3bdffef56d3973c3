#include "mount/client.h"

#include <fcntl.h>
#include <libgen.h>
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

/* The path itself comes last: looking it up could be refused, and replace the reason we want. */
static bool find_reason_file(const char *path, char file[PATH_MAX])
{
    struct mount_entry mount;
    char above[PATH_MAX];
    char *slash;
    bool found = false;

    snprintf(above, sizeof(above), "%s%s", *path == '/' ? "" : "./", path);
    while (!found && (slash = strrchr(above, '/'))) {
        *slash = '\0';
        found = client_locate(above, &mount) == 0;
    }
    return (found || client_locate(path, &mount) == 0) && join(file, mount.point, ".reason") == 0;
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

int client_open(const char *directory, const char *name, int flags)
{
    char path[PATH_MAX];
    int rc = join(path, directory, name);

    if (rc < 0)
        return rc;
    rc = open(path, flags | O_CLOEXEC);
    return rc < 0 ? client_fail(path) : rc;
}

int client_send(int fd, const char *path, struct slice data)
{
    while (data.len) {
        ssize_t written = write(fd, data.data, data.len);

        if (written < 0)
            return client_fail(path);
        data = slice_tail(data, (size_t)written);
    }
    return 0;
}

static int print_replies(int fd, const char *path)
{
    static char block[256 * 1024];
    ssize_t got;

    while ((got = read(fd, block, sizeof(block))) > 0) {
        if (fwrite(block, 1, (size_t)got, stdout) < (size_t)got || fflush(stdout) != 0)
            return fail_errno("standard output");
    }
    return got < 0 ? client_fail(path) : 0;
}

int client_converse(int fd, const char *path, struct slice data)
{
    struct error refusal = {0};
    int rc = client_send(fd, path, data);

    if (rc < 0)
        error_save(&refusal, rc);
    rc = print_replies(fd, path);
    return refusal.code ? error_raise(&refusal) : rc;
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

static int add_field(struct buf *line, const char *field)
{
    if (!*field || strpbrk(field, "\t\n"))
        return fail(EINVAL, "'%.200s' is empty, or has a tab or newline", field);
    buf_printf(line, "\t%s", field);
    return buf_status(line);
}

int client_control_table(const char *verb, const char *path, char *const *words, int word_count)
{
    char directory[PATH_MAX];
    char name[PATH_MAX];
    struct mount_entry mount;
    struct buf line = {0};
    int rc;

    snprintf(directory, sizeof(directory), "%s", path);
    snprintf(name, sizeof(name), "%s", path);
    rc = client_locate(dirname(directory), &mount);
    if (rc == 0 && *mount.inside)
        rc = fail(EINVAL, "tables lie directly in the mount, %s", mount.point);
    if (rc < 0)
        return fail_within(rc, "%s is not MNT/TABLE", path);

    buf_add_str(&line, verb);
    rc = add_field(&line, basename(name));
    for (int i = 0; i < word_count && rc == 0; i++)
        rc = add_field(&line, words[i]);
    buf_add_byte(&line, '\n');
    if (rc == 0)
        rc = buf_status(&line);
    if (rc == 0)
        rc = client_write(mount.point, ".ctl", buf_slice(&line));
    buf_release(&line);
    return rc;
}
