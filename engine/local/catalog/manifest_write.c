#include "engine/local/catalog/manifest.h"

#include "engine/local/disk/header.h"

static int add_files(struct buf *out, const struct catalog *catalog)
{
    size_t count;
    struct store_file **files = catalog_files(catalog, &count);

    if (!files)
        return -ENOMEM;
    buf_add_varint(out, count);
    for (size_t i = 0; i < count; i++)
        summary_encode(&files[i]->summary, out);
    free(files);
    return 0;
}

static void add_region(struct buf *out, const struct region *region)
{
    buf_add_string(out, region->life->rows.stop);
    for (size_t i = 0; i < region->shelf_count; i++) {
        const struct shelf *shelf = &region->shelves[i];

        buf_add_varint(out, shelf->flushed_sequence);
        buf_add_varint(out, shelf_file_count(shelf));
        for (size_t j = shelf->memstore_count; j < shelf->count; j++) {
            buf_add_varint(out, shelf->sources[j].file->summary.number);
            buf_add_varint(out, shelf->sources[j].bytes);
        }
    }
}

/* Moves `text` to `out` as a string, failure included. */
static void move_text(struct buf *out, struct buf *text)
{
    buf_add_string(out, buf_slice(text));
    out->failed |= text->failed;
    buf_release(text);
}

static void add_table(struct buf *out, const struct table *table)
{
    const struct schema *schema = table->schema;
    struct buf text = {0};

    buf_add_varint(out, schema->id);
    buf_add_varint(out, schema->parent);
    buf_add_varint(out, schema->is_snapshot);
    buf_add_varint(out, (uint64_t)schema->created_ms);
    buf_add_varint(out, schema->mode);
    buf_add_varint(out, schema->uid);
    buf_add_varint(out, schema->gid);
    buf_add_string(out, slice_str(schema->name));
    schema_format(schema, NULL, &text);
    move_text(out, &text);
    buf_add_string(out, slice_str(schema->attributes));
    for (size_t i = 0; i < schema->family_count; i++)
        buf_add_varint(out, schema->families[i].id);

    buf_add_varint(out, table->region_count);
    for (size_t i = 0; i < table->region_count; i++)
        add_region(out, table->regions[i]);
}

int manifest_encode(const struct catalog *catalog, const struct checkpoint *checkpoint,
                    struct buf *content)
{
    struct buf text = {0};

    buf_clear(content);
    header_add(content, FILE_MANIFEST);
    buf_add_varint(content, checkpoint->replay_from);
    buf_add_varint(content, checkpoint->synced);
    buf_add_varint(content, checkpoint->log_number);
    buf_add_varint(content, checkpoint->last_file_number);
    buf_add_varint(content, (uint64_t)checkpoint->clock_ms);
    buf_add_varint(content, catalog->last_id);
    buf_add_varint(content, catalog->store_id);
    buf_add_varint(content, catalog->backup_mark);
    settings_format(&catalog->stored, &default_settings, &text);
    move_text(content, &text);

    int rc = add_files(content, catalog);
    buf_add_varint(content, catalog->table_count);
    for (size_t i = 0; i < catalog->table_count; i++)
        add_table(content, catalog->tables[i]);
    if (rc < 0 || content->failed)
        return rc < 0 ? rc : buf_status(content);

    buf_add_u64(content, checksum(slice_tail(buf_slice(content), HEADER_SIZE), 0, 0));
    if (buf_reserve(content, content->len))
        buf_add(content, content->data, content->len);
    return buf_status(content);
}

int manifest_write(struct disk *disk, struct slice content)
{
    struct disk_file draft;
    int rc = disk_open(disk, file_name_of(FILE_MANIFEST_DRAFT, 0), OPEN_CREATE, &draft);

    if (rc < 0)
        return rc;
    rc = disk_write(&draft, content, 0);
    if (rc == 0)
        rc = disk_sync(&draft, SYNC_MANIFEST);
    /* Emptied and not removed, since an unfinished backup is known by its draft. */
    if (rc < 0)
        disk->env->ops->truncate(disk->env, draft.fd, 0);
    disk_close(&draft);
    if (rc < 0)
        return rc;

    /* After any other failure there is no knowing which manifest is in place. */
    rc = disk_rename(disk, draft.name, file_name_of(FILE_MANIFEST, 0));
    if (rc < 0)
        return rc == -ENOSPC ? rc : disk_break(disk, rc);
    return disk_sync_directory(disk, SYNC_MANIFEST_NAME);
}
