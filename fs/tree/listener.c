/* The tree as a listener of the session: it tells the kernel and open files what has changed. */
#include "fs/tree/open/file.h"
#include "fs/tree/path/stored.h"

enum {
    ANNOUNCED_AT_ONCE = 4096, /* mutations between releases of the tree's lock */
};

static void tell_overlay(struct fs *fs, const struct mutation *mutation, const struct coords *at)
{
    struct coords row = coords_of_row(at);

    overlay_for_each(entry, fs, OVERLAY_CELL, at) {
        struct file *file = file_of(entry);

        if (file->is_moving)
            continue;
        if (mutation->kind == MUTATION_DELETE_FAMILY &&
            !slice_equal(column_key_split(entry->at.column).family, mutation->family))
            continue;
        if (mutation->kind == MUTATION_APPEND)
            file->appends++;
        else
            file->replacements++;
    }
    if (mutation->kind == MUTATION_DELETE_ROW) {
        overlay_discard_all(fs, OVERLAY_EMPTY_ROW, &row);
        overlay_discard_all(fs, OVERLAY_EMPTY_COLUMN, &row);
    } else if (!mutation_is_delete(mutation) && mutation->stored_version >= 0) {
        overlay_discard_all(fs, OVERLAY_EMPTY_ROW, &row);
        overlay_discard_all(fs, OVERLAY_EMPTY_COLUMN, at);
        overlay_discard_all(fs, OVERLAY_HIDDEN, at);
    }
}

/* Only TABLE/ROW/COLUMN is ever cached, so no other path to the cell needs invalidating. */
static void announce(struct fs *fs, const struct mutation *mutation, struct buf *column)
{
    struct node *row = node_find_row(fs, mutation->table, mutation->row);
    struct coords at = {mutation->table, mutation->row};

    if ((!row && !fs->overlay) || mutation->kind == MUTATION_MARKER)
        return;
    if (mutation->kind <= MUTATION_DELETE_COLUMN) {
        buf_clear(column);
        column_key_add(column, mutation->family, mutation->qualifier);
        at.column = column->failed ? SLICE("") : buf_slice(column);
    }
    if (fs->overlay)
        tell_overlay(fs, mutation, &at);
    if (!mutation_is_delete(mutation))
        stored_row_note_put(row, mutation);
    if (at.column.len) {
        node_invalidate(fs, node_find(fs, row, NODE_CELL, at.column));
        node_invalidate(fs, row);
    } else {
        node_invalidate_all(fs, row);
    }
}

static void announce_table_time(struct fs *fs, uint64_t table)
{
    struct node *node = node_find_table(fs, table);

    if (node)
        node->shown_ns = 0;
    node_invalidate(fs, node);
}

static void on_write(struct session_listener *listener, const struct batch *batch, int rc)
{
    struct fs *fs = container_of(listener, struct fs, listener);
    char space[256];
    struct buf column = BUF_IN(space);

    pthread_mutex_lock(&fs->lock);
    fs->changes++;
    for (size_t i = 0; i < batch->count; i++) {
        const struct mutation *mutation = &batch->mutations[i];

        if ((rc == 0 || !store_has(fs->store, CAP_CERTAIN_WRITES)) &&
            (i == 0 || mutation->table != mutation[-1].table))
            announce_table_time(fs, mutation->table);
        if (rc == 0)
            announce(fs, mutation, &column);
        else if (!store_has(fs->store, CAP_CERTAIN_WRITES)) /* it may have been applied */
            node_invalidate_all(fs, node_find_row(fs, mutation->table, mutation->row));
        if ((i + 1) % ANNOUNCED_AT_ONCE == 0) {
            tree_unlock_and_notify(fs);
            pthread_mutex_lock(&fs->lock);
        }
    }
    tree_unlock_and_notify(fs);
    buf_release(&column);
}

/* Discards the table's empty rows and scratch files, and marks its open cells as replaced. */
static void forget_contents(struct fs *fs, uint64_t table)
{
    pthread_mutex_lock(&fs->lock);
    struct overlay_entry *entry = overlay_seek(fs, OVERLAY_EMPTY_ROW, &(struct coords){table});
    while (entry && entry->at.table == table) {
        struct overlay_entry *next = overlay_next(fs, entry);

        if (entry->kind == OVERLAY_CELL)
            file_of(entry)->replacements++;
        else
            overlay_discard(fs, entry);
        entry = next;
    }
    pthread_mutex_unlock(&fs->lock);
}

static void on_table(struct session_listener *listener, uint64_t table, enum table_event event)
{
    struct fs *fs = container_of(listener, struct fs, listener);

    if (event != TABLE_CREATED)
        export_cache_forget_table(&fs->exports, table);
    if (event == TABLE_MAINTAINED)
        fs->changes++;
    if (event == TABLE_REPLACED)
        forget_contents(fs, table);
    if (event == TABLE_REPLACED || event == TABLE_ALTERED) {
        task_will_block();
        pthread_mutex_lock(&fs->lock);
        fs->changes++;
        announce_table_time(fs, table);
        node_invalidate_all(fs, node_find_table(fs, table));
        tree_unlock_and_notify(fs);
    }
}

void tree_listen(struct fs *fs)
{
    fs->listener = (struct session_listener){on_write, on_table};
    session_add_listener(fs->session, &fs->listener);
}
