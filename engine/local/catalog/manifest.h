/*
 * The manifest is the catalog on disk, replaced whole at each change. Everything else is found
 * through it, so it holds its content twice, and either copy will do.
 *
 *     header (disk/header.h), body, u64 checksum of the body; and all that again
 *
 *     body:    the five numbers of struct checkpoint; last id, store id, backup mark
 *              string        settings that differ from the defaults, as key=value lines
 *              count, summary...       store files by number; see file/format.h
 *              count, table...         by id
 *
 *     table:   id, parent, is_snapshot, created_ms, mode, uid, gid
 *              string name, string schema as key=value lines, string attributes
 *              the id of each family
 *              count, region...
 *
 *     region:  string        the row it stops at; it starts where the one before stopped
 *              for each family: flushed sequence, count, (file number, bytes)... newest first
 *
 * Numbers are varints.
 */
#pragma once

#include "engine/local/catalog/catalog.h"

/* How the log stood when a manifest was written. */
struct checkpoint {
    uint64_t replay_from; /* no entry before this one is needed */
    uint64_t synced;      /* the log must reach this far */
    uint64_t log_number;  /* this log file, or a later one, must exist */
    uint64_t last_file_number;
    int64_t clock_ms; /* the expiry clock never goes back */
};

int manifest_encode(const struct catalog *catalog, const struct checkpoint *checkpoint,
                    struct buf *content);

/* Returns how many of the two copies are damaged, if not both. The catalog's memstores are empty.
 */
int manifest_decode(struct slice content, struct file_pool *pool, struct catalog **catalog,
                    struct checkpoint *checkpoint);

/* Atomic and durable. After a failure the old manifest stands, unless the disk is now broken. */
int manifest_write(struct disk *disk, struct slice content);
