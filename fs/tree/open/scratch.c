#include "fs/tree/open/scratch.h"

#include "engine/base/report.h"
#include "fs/tree/open/draft.h"

#define SCRATCH_BYTES_MAX (256 * MIB)

int refuse_bare_name(const struct site *site)
{
    if (site->at.column.len)
        return fail(EINVAL, "a file here is a version: name it with a number, or latest");
    return fail(EINVAL, "a file in a row is a cell: name it FAMILY:QUALIFIER, such as d:%.*s",
                SLICE_ARG(site->key));
}

int scratch_check_creation(const struct site *site, int flags, mode_t mode)
{
    bool is_bare = !memchr(site->key.data, ':', site->key.len);
    bool is_exclusive = flags & O_EXCL;
    bool is_copy = is_bare && is_exclusive && (flags & O_ACCMODE) == O_WRONLY;
    bool is_mkstemp = is_exclusive && (flags & O_ACCMODE) == O_RDWR && !(mode & 0177);

    return !is_copy && (name_is_scratch(site->key) || is_mkstemp) ? 0 : refuse_bare_name(site);
}

int scratch_resize(struct fs *fs, struct file *file, uint64_t size)
{
    size_t old_size = file->content.len;
    int rc;

    pthread_mutex_lock(&fs->lock);
    if (size > SCRATCH_BYTES_MAX - (fs->scratch_bytes - old_size))
        rc = fail(ENOSPC, "temporary files in rows hold at most 256M together; remove some");
    else
        rc = value_resize(&file->content, size);
    fs->scratch_bytes += file->content.len - old_size;
    pthread_mutex_unlock(&fs->lock);

    if (size == 0)
        buf_release(&file->content);
    file->has_mtime = false;
    file->mark.mtime_ns = tree_now_ns(fs);
    return rc;
}

int scratch_write(struct fs *fs, struct file *file, struct slice data, uint64_t offset)
{
    int rc = scratch_resize(fs, file, MAX(offset + data.len, file->content.len));

    if (rc == 0 && data.len)
        slice_copy(file->content.data + offset, data);
    return rc;
}

void scratch_report_lost(struct fs *fs, const struct address *at)
{
    const struct schema *schema = NULL;
    struct buf path = {0};

    buf_printf(&path, "%s/", store_schema(fs->store, at->table, &schema) == 0 ? schema->name : "?");
    name_add_row(&path, at->row);
    if (at->column.len) {
        buf_add_byte(&path, '/');
        key_add_name(&path, NODE_COLUMN, at->column);
    }
    report(LOG_WARNING, "the temporary file %.*s/%.*s was never stored, and is gone",
           SLICE_ARG(buf_slice(&path)), SLICE_ARG(at->leaf));
    schema_unref(schema);
    buf_release(&path);
}
