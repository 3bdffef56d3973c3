#include "fs/tree/directory/emptied.h"

#include "fs/tree/overlay.h"
#include "fs/tree/path/stored.h"

int site_hold_directories(const struct site *site)
{
    struct address row = address_of_row(&site->at);
    struct address column = address_of_column(&site->at);
    int rc = overlay_set(site->fs, MARK_EMPTY_ROW, &row);

    if (rc == 0 && site->kind != NODE_CELL && site->kind != NODE_COLUMN && column.column.len)
        rc = overlay_set(site->fs, MARK_EMPTY_COLUMN, &column);
    return rc;
}

void site_settle_directories(const struct site *site)
{
    struct address row = address_of_row(&site->at);
    struct address column = address_of_column(&site->at);
    struct fs *fs = site->fs;
    struct node *node = site->parent;
    struct error outcome;
    struct cell cell;

    /* A put since site_hold_directories(), as by a rename within the row, has undone it. */
    error_save(&outcome, 0);
    site_hold_directories(site);

    pthread_mutex_lock(&fs->lock);
    while (node->kind != NODE_ROW)
        node = node->parent;
    node->refs++;
    pthread_mutex_unlock(&fs->lock);

    if (stored_row_exists(site, node) > 0) {
        overlay_clear(fs, MARK_EMPTY_ROW, &row);
        if (site->kind != NODE_CELL && column.column.len &&
            stored_cell(fs, &column, NULL, &cell, NULL) > 0)
            overlay_clear(fs, MARK_EMPTY_COLUMN, &column);
    }
    pthread_mutex_lock(&fs->lock);
    node_put(fs, node);
    pthread_mutex_unlock(&fs->lock);
    error_raise(&outcome);
}
