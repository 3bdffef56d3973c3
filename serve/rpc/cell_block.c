/*
 * A cell is its length, the lengths of its key and its value, and then both. A key is the row and
 * the family, each after its length, and then the qualifier, the timestamp and the type. Tags
 * may follow the value: their length, and then the length, type and content of each.
 */
#include "serve/rpc/cell_block.h"

#include "serve/net/big_endian.h"

enum {
    LENGTH_BYTES = 4,
    KEY_HEAD_BYTES = 2 + 1,
    KEY_TAIL_BYTES = 8 + 1,
    TTL_TAG_BYTES = 2 + 2 + 1 + 8,
};

/* What precedes the milliseconds, if a TTL is the only tag. */
#define TTL_TAG_HEAD SLICE("\x00\x0b\x00\x09\x08")

/* HBase still shows a cell in the last millisecond of its TTL. */
static int64_t deadline_of_tags(struct slice tags, int64_t timestamp)
{
    if (tags.len != TTL_TAG_BYTES || !slice_starts_with(tags, TTL_TAG_HEAD))
        return NO_DEADLINE;

    struct decoder ttl = {slice_tail(tags, TTL_TAG_HEAD.len)};
    return (int64_t)((uint64_t)timestamp + decode_big_endian(&ttl, 8) + 1);
}

int cell_block_take(struct slice *block, struct wire_cell *cell)
{
    struct decoder all = {*block};
    struct decoder one = {decode_bytes(&all, decode_big_endian(&all, LENGTH_BYTES))};
    uint64_t key_len = decode_big_endian(&one, LENGTH_BYTES);
    uint64_t value_len = decode_big_endian(&one, LENGTH_BYTES);
    struct decoder key = {decode_bytes(&one, key_len)};

    cell->value = decode_bytes(&one, value_len);
    cell->row = decode_bytes(&key, decode_big_endian(&key, 2));
    cell->family = decode_bytes(&key, decode_byte(&key));
    cell->qualifier = decode_bytes(&key, key.rest.len - MIN(key.rest.len, KEY_TAIL_BYTES));
    cell->timestamp = (int64_t)decode_big_endian(&key, 8);
    cell->type = decode_byte(&key);
    cell->deadline_ms = deadline_of_tags(one.rest, cell->timestamp);
    *block = all.rest;
    return all.failed || one.failed || key.failed ? fail(EBADMSG, "a malformed cell block") : 0;
}

int cell_block_add(struct buf *block, const struct cell *cell, bool shows_ttl)
{
    bool has_tag = shows_ttl && cell->deadline_ms != NO_DEADLINE;
    size_t key_len =
        KEY_HEAD_BYTES + cell->row.len + cell->family.len + cell->qualifier.len + KEY_TAIL_BYTES;
    size_t len =
        (size_t)2 * LENGTH_BYTES + key_len + cell->value.len + (has_tag ? TTL_TAG_BYTES : 0);

    if (cell->row.len > HBASE_ROW_MAX)
        return fail(ENAMETOOLONG, "a row key has %zu bytes, and HBase's clients take at most %d",
                    cell->row.len, HBASE_ROW_MAX);
    if (!buf_reserve(block, LENGTH_BYTES + len))
        return buf_status(block);

    char *to = store_big_endian(block->data + block->len, len, LENGTH_BYTES);
    to = store_big_endian(to, key_len, LENGTH_BYTES);
    to = store_big_endian(to, cell->value.len, LENGTH_BYTES);
    to = slice_copy(store_big_endian(to, cell->row.len, 2), cell->row);
    to = slice_copy(store_big_endian(to, cell->family.len, 1), cell->family);
    to = slice_copy(to, cell->qualifier);
    to = store_big_endian(to, (uint64_t)cell->version, 8);
    to = slice_copy(store_big_endian(to, key_type_of_marker(cell->marker), 1), cell->value);
    if (has_tag)
        store_big_endian(slice_copy(to, TTL_TAG_HEAD),
                         (uint64_t)(cell->deadline_ms - cell->version - 1), 8);
    block->len += LENGTH_BYTES + len;
    return 0;
}
