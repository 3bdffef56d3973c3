#include "engine/local/log/record.h"

#include "engine/local/common/key.h"
#include "engine/local/disk/header.h"

enum {
    AT_LENGTH = 4,
    AT_SEQUENCE = 8,
    AT_UNSYNCED = 16,
    AT_ENTRIES_CHECKSUM = 20,
    TAG_CHANGE_TIME = TAG_KIND_MASK, /* no entry has this kind */
    ENTRY_OVERHEAD_MAX = 1 + 9 * VARINT_MAX,
};

void record_begin(struct buf *record)
{
    buf_clear(record);
    buf_add(record, (char[RECORD_HEADER_SIZE]){0}, RECORD_HEADER_SIZE);
}

void record_begin_batch(struct buf *record)
{
    static const char blank[RECORD_HEADER_SIZE + 9] = {[RECORD_HEADER_SIZE] = TAG_CHANGE_TIME};

    buf_clear(record);
    buf_add(record, blank, sizeof(blank));
}

void record_set_change_time(struct buf *record, int64_t changed_ns)
{
    store_u64(record->data + RECORD_HEADER_SIZE + 1, (uint64_t)changed_ns);
}

void record_add(struct buf *record, struct family_key address, const struct entry *entry)
{
    if (!buf_reserve(record, ENTRY_OVERHEAD_MAX + entry->key.len + entry->value.len))
        return;

    char *to = record->data + record->len;
    *to++ = (char)(entry->kind | (entry->has_extra ? TAG_HAS_EXTRA : 0) |
                   (entry->deadline_ms ? TAG_HAS_DEADLINE : 0) |
                   (entry->written_ms ? TAG_HAS_WRITTEN : 0) |
                   (entry->history_ms ? TAG_HAS_HISTORY : 0));
    to = store_varint(to, address.table);
    to = store_varint(to, address.family);
    to = slice_copy(store_varint(to, entry->key.len), entry->key);
    to = store_varint(to, (uint64_t)entry->version);
    if (entry->has_extra)
        to = store_varint(to, zigzag(entry->extra));
    if (entry->deadline_ms)
        to = store_varint(to, (uint64_t)entry->deadline_ms);
    if (entry->written_ms)
        to = store_varint(to, zigzag(entry->written_ms - entry->version));
    if (entry->history_ms)
        to = store_varint(to, zigzag(entry->history_ms - entry->version));
    to = slice_copy(store_varint(to, entry->value.len), entry->value);
    record->len = (size_t)(to - record->data);
}

static uint32_t header_checksum(const char *header, uint64_t file_number, uint64_t offset)
{
    return (uint32_t)checksum(slice_of(header + AT_LENGTH, RECORD_HEADER_SIZE - AT_LENGTH),
                              file_number, offset);
}

void record_seal(struct buf *record, uint64_t sequence, uint64_t synced, uint64_t file_number,
                 uint64_t offset)
{
    struct slice entries = slice_tail(buf_slice(record), RECORD_HEADER_SIZE);
    char *header = record->data;

    store_u32(header + AT_LENGTH, (uint32_t)entries.len);
    store_u64(header + AT_SEQUENCE, sequence);
    store_u32(header + AT_UNSYNCED, (uint32_t)(sequence - 1 - synced));
    store_u32(header + AT_ENTRIES_CHECKSUM, (uint32_t)checksum(entries, 0, 0));
    store_u32(header, header_checksum(header, file_number, offset));
}

static bool record_at(struct slice log, uint64_t file_number, size_t offset,
                      struct log_record *record)
{
    const char *header = log.data + offset;
    uint64_t sequence = load_u64(header + AT_SEQUENCE);
    uint32_t unsynced = load_u32(header + AT_UNSYNCED);
    size_t length = load_u32(header + AT_LENGTH);

    if (sequence <= unsynced || sequence >> 62 || length > log.len - offset - RECORD_HEADER_SIZE ||
        load_u32(header) != header_checksum(header, file_number, offset))
        return false;
    *record = (struct log_record){sequence, sequence - 1 - unsynced,
                                  slice_of(header + RECORD_HEADER_SIZE, length)};
    return load_u32(header + AT_ENTRIES_CHECKSUM) == (uint32_t)checksum(record->entries, 0, 0);
}

size_t log_skip_zeroes(struct slice log, size_t offset)
{
    static const char zeroes[1024];

    while (offset + sizeof(zeroes) <= log.len &&
           memcmp(log.data + offset, zeroes, sizeof(zeroes)) == 0)
        offset += sizeof(zeroes);
    while (offset < log.len && log.data[offset] == 0)
        offset++;
    return offset;
}

bool record_find(struct slice log, uint64_t file_number, size_t *offset, struct log_record *record)
{
    for (size_t at = *offset; at + RECORD_HEADER_SIZE <= log.len; at++) {
        if (record_at(log, file_number, at, record)) {
            *offset = at + RECORD_HEADER_SIZE + record->entries.len;
            return true;
        }
        /* No header is all zeroes, and the room reserved at the end can be megabytes. */
        at = MAX(at + RECORD_HEADER_SIZE, log_skip_zeroes(log, at)) - RECORD_HEADER_SIZE;
    }
    return false;
}

int record_next(struct log_record *record, struct family_key *address, struct entry *entry)
{
    struct decoder in = {record->entries};

    if (in.rest.len == 0)
        return 0;

    uint8_t tag = decode_byte(&in);
    if (tag == TAG_CHANGE_TIME) {
        uint64_t changed_ns = decode_u64(&in);

        in.failed |= changed_ns > CHANGE_TIME_MAX;
        record->changed_ns = (int64_t)changed_ns;
        tag = decode_byte(&in);
    }
    *entry = (struct entry){
        .sequence = record->sequence++,
        .kind = tag & TAG_KIND_MASK,
        .has_extra = tag & TAG_HAS_EXTRA,
        .changed_ns = record->changed_ns,
    };
    address->table = decode_varint(&in);
    address->family = decode_varint(&in);
    entry->key = decode_string(&in);
    entry->version = (int64_t)decode_varint(&in);
    entry->extra = entry->has_extra ? unzigzag(decode_varint(&in)) : 0;
    entry->deadline_ms = tag & TAG_HAS_DEADLINE ? (int64_t)decode_varint(&in) : NO_DEADLINE;
    entry->written_ms =
        tag & TAG_HAS_WRITTEN ? decode_entry_time(&in, (uint64_t)entry->version) : 0;
    if (tag & TAG_HAS_HISTORY)
        entry->history_ms = decode_entry_time(&in, (uint64_t)entry->version);
    entry->value = decode_string(&in);
    entry->size = entry->value.len;
    record->entries = in.rest;

    struct slice stem = key_stem(entry->key);
    if (in.failed || !entry_has_known_kind(entry) || entry->kind == ENTRY_PREFIX ||
        entry->version < 0 || (uint64_t)entry->deadline_ms > DEADLINE_MAX || stem.len < 2 ||
        (key_is_row(entry->key, stem) && entry->kind != ENTRY_DELETE))
        return -EBADMSG;
    return 1;
}
