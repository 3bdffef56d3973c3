#include "engine/local/work/log_upkeep.h"

#include "engine/local/disk/header.h"
#include "engine/local/work/flush.h"

/* A log file whose entries are all flushed is replaced early, if it is worth the syncs. */
enum {
    SPENT_BYTES_MIN = 256 * KIB
};

static int start_new_file(struct local *local)
{
    int rc = log_rotate(&local->log);

    if (log_lend(&local->log, rc, BORROWER_MANIFEST)) {
        rc = log_rotate(&local->log);
        log_reclaim(&local->log);
    }
    /* So that the manifest vouches for the new file; this also trims the old ones. */
    return rc < 0 ? rc : local_commit(local, NULL, NULL);
}

int log_upkeep_step(struct local *local, int64_t *due_ms)
{
    struct catalog *catalog = local_catalog(local);
    struct settings settings = catalog->settings;
    struct log_status status = log_status(&local->log);
    int64_t now_ms = disk_now_ms(&local->disk);

    catalog_unref(catalog);

    /* A little early, to leave the sync itself some of the interval. */
    int64_t sync_ms = local->log_attested_ms + settings.sync_interval_ms * 3 / 4;
    if (status.needs_attesting && (now_ms >= sync_ms || now_ms < local->log_attested_ms)) {
        local->log_attested_ms = now_ms;

        int rc = log_attest(&local->log);
        return rc < 0 ? rc : 1;
    }

    bool is_spent = status.newest_bytes >= SPENT_BYTES_MIN && local->memstore_bytes == 0;
    if (status.newest_bytes >= log_rotate_bytes(&settings) || is_spent) {
        int rc = start_new_file(local);

        *due_ms = now_ms + settings.sync_interval_ms * 3 / 4 + 1;
        return rc < 0 ? rc : 1;
    }
    if (status.needs_attesting)
        *due_ms = sync_ms;
    return 0;
}

uint64_t log_pinned_sequence(struct local *local, const struct settings *settings)
{
    struct log_status status = log_status(&local->log);

    return status.bytes > 2 * (uint64_t)settings->memstore_size ? status.oldest_last_sequence : 0;
}

int log_empty(struct local *local)
{
    int rc = flush_everything(local);

    /* Unless all of them fit, the flushes would use up the slack and free nothing. */
    bool has_borrowed =
        local->memstore_bytes < LOG_DELETE_SLACK && log_lend(&local->log, rc, BORROWER_EMPTYING);
    if (has_borrowed)
        rc = flush_everything(local);
    if (rc == 0 && log_status(&local->log).bytes > HEADER_SIZE)
        rc = start_new_file(local);
    if (has_borrowed)
        log_reclaim(&local->log);
    return rc;
}
