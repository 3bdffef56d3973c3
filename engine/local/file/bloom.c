#include "engine/local/file/bloom.h"

#include "engine/local/disk/header.h"

enum {
    LINE_BYTES = 64,
    LINE_BITS_LOG2 = 9,
    BITS_PER_KEY = 10,
    PROBES = 6,
};

uint32_t bloom_hash(struct slice key)
{
    return (uint32_t)checksum(key, 0, 0);
}

static size_t line_offset(size_t filter_bytes, uint32_t hash)
{
    return (size_t)((uint64_t)hash * (filter_bytes / LINE_BYTES) >> 32) * LINE_BYTES;
}

/* The line is chosen by the hash's high bits; multiplying gives the probes the low ones too. */
static unsigned probe_bit(uint32_t hash, unsigned probe)
{
    uint64_t mixed = hash * 0x9e3779b97f4a7c15;

    return (unsigned)(mixed << (probe * LINE_BITS_LOG2) >> (64 - LINE_BITS_LOG2));
}

int bloom_build(const uint32_t *hashes, size_t count, struct buf *filter)
{
    size_t bytes = (count * BITS_PER_KEY / 8 / LINE_BYTES + 1) * LINE_BYTES;

    buf_clear(filter);
    if (!buf_reserve(filter, bytes))
        return buf_status(filter);
    memset(filter->data, 0, bytes);
    filter->len = bytes;

    for (size_t i = 0; i < count; i++) {
        uint8_t *line = (uint8_t *)filter->data + line_offset(bytes, hashes[i]);

        for (unsigned probe = 0; probe < PROBES; probe++) {
            unsigned bit = probe_bit(hashes[i], probe);

            line[bit / 8] |= 1U << bit % 8;
        }
    }
    return 0;
}

void bloom_prefetch(struct slice filter, uint32_t hash)
{
    if (filter.len >= LINE_BYTES)
        mem_prefetch(filter.data + line_offset(filter.len, hash), LINE_BYTES - 1);
}

bool bloom_may_hold(struct slice filter, uint32_t hash)
{
    if (filter.len < LINE_BYTES)
        return true;

    const uint8_t *line = (const uint8_t *)filter.data + line_offset(filter.len, hash);
    for (unsigned probe = 0; probe < PROBES; probe++) {
        unsigned bit = probe_bit(hash, probe);

        if (!(line[bit / 8] & 1U << bit % 8))
            return false;
    }
    return true;
}
