#include "engine/local/file/block.h"

#include "engine/base/bisect.h"

enum {
    RESTART_INTERVAL = 16,
    PREFETCH_BYTES = 4 * KIB,
    ENTRY_OVERHEAD_MAX = 1 + 9 * VARINT_MAX,
};

void block_add(struct block_builder *builder, const struct entry *entry, size_t shared)
{
    struct buf *bytes = &builder->bytes;

    if (builder->count++ % RESTART_INTERVAL == 0) {
        buf_add_u32(&builder->restarts, (uint32_t)bytes->len);
        builder->last_version = 0;
        shared = 0;
    }
    if (!buf_reserve(bytes, ENTRY_OVERHEAD_MAX + entry->key.len + entry->value.len))
        return;

    char *to = bytes->data + bytes->len;
    *to++ = (char)(entry->kind | (entry->has_extra ? TAG_HAS_EXTRA : 0) |
                   (entry->sequence ? TAG_HAS_SEQUENCE : 0) |
                   (entry->deadline_ms ? TAG_HAS_DEADLINE : 0) |
                   (entry->written_ms ? TAG_HAS_WRITTEN : 0) |
                   (entry->history_ms ? TAG_HAS_HISTORY : 0));
    to = store_varint(to, shared);
    to = store_varint(to, entry->key.len - shared);
    to = slice_copy(to, slice_tail(entry->key, shared));
    to = store_varint(to, zigzag(entry->version - builder->last_version));
    if (entry->sequence)
        to = store_varint(to, entry->sequence);
    if (entry->has_extra)
        to = store_varint(to, zigzag(entry->extra));
    if (entry->deadline_ms)
        to = store_varint(to, (uint64_t)entry->deadline_ms);
    if (entry->written_ms)
        to = store_varint(to, zigzag(entry->written_ms - entry->version));
    if (entry->history_ms)
        to = store_varint(to, zigzag(entry->history_ms - entry->version));
    to = store_varint(to, entry->value.len);
    bytes->len = (size_t)(slice_copy(to, entry->value) - bytes->data);
    builder->last_version = entry->version;
}

int block_finish(struct block_builder *builder, struct slice *block)
{
    buf_add_slice(&builder->bytes, buf_slice(&builder->restarts));
    buf_add_u32(&builder->bytes, (uint32_t)(builder->restarts.len / 4));
    *block = buf_slice(&builder->bytes);
    return buf_status(builder->restarts.failed ? &builder->restarts : &builder->bytes);
}

void block_reset(struct block_builder *builder)
{
    buf_clear(&builder->bytes);
    buf_clear(&builder->restarts);
    builder->count = 0;
}

void block_builder_release(struct block_builder *builder)
{
    buf_release(&builder->bytes);
    buf_release(&builder->restarts);
}

static size_t restart_offset(const struct block_reader *reader, size_t restart)
{
    return restart < reader->restart_count ? load_u32(reader->restarts + 4 * restart) : SIZE_MAX;
}

static void go_to_restart(struct block_reader *reader, size_t restart)
{
    reader->offset = restart_offset(reader, restart);
    reader->next_restart = restart;
}

int block_open(struct block_reader *reader, struct slice block)
{
    size_t count = block.len >= 4 ? load_u32(block.data + block.len - 4) : 0;

    if (count == 0 || count >= block.len / 4)
        return -EBADMSG;
    reader->entries = slice_head(block, block.len - 4 * (count + 1));
    reader->restarts = block.data + reader->entries.len;
    reader->restart_count = count;
    go_to_restart(reader, 0);
    return reader->offset == 0 && reader->entries.len ? 0 : -EBADMSG;
}

__attribute__((always_inline)) static inline int
decode_entry(struct block_reader *reader, size_t *shared_len, struct entry *entry)
{
    if (reader->offset >= reader->entries.len)
        return 0;

    bool is_restart = reader->offset == restart_offset(reader, reader->next_restart);
    if (is_restart) {
        reader->next_restart++;
        reader->version = 0;
    }

    struct decoder in = {slice_tail(reader->entries, reader->offset)};
    uint8_t tag = decode_byte(&in);
    uint64_t shared = decode_varint(&in);
    struct slice rest_of_key = decode_string(&in);
    uint64_t version = (uint64_t)reader->version + (uint64_t)unzigzag(decode_varint(&in));

    entry->kind = tag & TAG_KIND_MASK;
    entry->sequence = tag & TAG_HAS_SEQUENCE ? decode_varint(&in) : 0;
    entry->has_extra = tag & TAG_HAS_EXTRA;
    entry->extra = entry->has_extra ? unzigzag(decode_varint(&in)) : 0;
    entry->deadline_ms = tag & TAG_HAS_DEADLINE ? (int64_t)decode_varint(&in) : NO_DEADLINE;
    entry->written_ms = tag & TAG_HAS_WRITTEN ? decode_entry_time(&in, version) : 0;
    entry->history_ms = tag & TAG_HAS_HISTORY ? decode_entry_time(&in, version) : 0;
    entry->value = decode_string(&in);
    entry->size = entry->value.len;
    if (in.failed || (is_restart && shared) || version > VERSION_MAX ||
        (uint64_t)entry->deadline_ms > DEADLINE_MAX || !entry_has_known_kind(entry) ||
        entry->kind == ENTRY_APPEND)
        return -EBADMSG;

    reader->offset = reader->entries.len - in.rest.len;
    entry->version = reader->version = (int64_t)version;
    entry->key = rest_of_key;
    *shared_len = (size_t)shared;
    return 1;
}

int block_decode(struct block_reader *reader, size_t *shared, struct entry *entry)
{
    return decode_entry(reader, shared, entry);
}

int block_next(struct block_reader *reader, struct entry *entry)
{
    size_t shared;
    int rc = decode_entry(reader, &shared, entry);

    if (rc <= 0 || shared > reader->key.len)
        return rc <= 0 ? rc : -EBADMSG;
    reader->key.len = shared;
    buf_add_slice(&reader->key, entry->key);
    entry->key = buf_slice(&reader->key);
    return reader->key.failed ? buf_status(&reader->key) : 1;
}

static struct slice restart_key(const struct block_reader *reader, size_t restart)
{
    struct decoder in = {reader->entries};

    decode_bytes(&in, restart_offset(reader, restart) + 2); /* the tag, and `shared` of 0 */
    return decode_string(&in);
}

/* The last restart whose key is below `key`, or else the first. */
static size_t restart_before(const struct block_reader *reader, struct slice key)
{
    size_t at;

    bisect(at, 1, reader->restart_count, slice_compare(restart_key(reader, at), key) < 0);
    return at - 1;
}

int block_seek(struct block_reader *reader, struct slice key, struct entry *entry)
{
    int rc;

    /* Without this, each step of the binary search would wait for a cache miss. */
    mem_prefetch(reader->entries.data, MIN(reader->entries.len, PREFETCH_BYTES));
    go_to_restart(reader, restart_before(reader, key));
    do
        rc = block_next(reader, entry);
    while (rc > 0 && slice_compare(entry->key, key) < 0);
    return rc;
}

int block_seek_before(struct block_reader *reader, struct slice key, struct entry *entry)
{
    size_t restart = key.len ? restart_before(reader, key) : reader->restart_count - 1;
    size_t below = 0;
    int rc;

    /* Entries decode only forwards: count those that qualify, then walk to the last of them. */
    go_to_restart(reader, restart);
    while ((rc = block_next(reader, entry)) > 0 && (!key.len || slice_compare(entry->key, key) < 0))
        below++;
    if (rc < 0)
        return rc;

    go_to_restart(reader, restart);
    for (rc = 0; below > 0 && rc >= 0; below--)
        rc = block_next(reader, entry);
    return rc;
}
