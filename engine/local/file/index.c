#include "engine/local/file/index.h"

#include "engine/local/disk/header.h"
#include "engine/local/key.h"

enum {
    GROUP_BLOCKS = 16
};

static size_t count_blocks(struct slice keys)
{
    struct decoder in = {keys};
    size_t count = 0;

    for (; in.rest.len; count++) {
        decode_varint(&in);
        decode_string(&in);
    }
    return in.failed ? 0 : count;
}

static int parse_blocks(struct file_index *index, const struct file_summary *summary)
{
    struct decoder in = {block_bytes(index->keys)};
    size_t count = count_blocks(in.rest);
    uint64_t offset = HEADER_SIZE;

    index->blocks = mem_array(count + 1, sizeof(*index->blocks));
    index->heads = mem_array(count, sizeof(*index->heads));
    index->group_heads = mem_array(count / GROUP_BLOCKS, sizeof(*index->heads));
    if (!index->blocks || !index->heads || !index->group_heads)
        return -ENOMEM;

    for (size_t i = 0; i < count; i++) {
        uint64_t size = decode_varint(&in);
        struct slice key = decode_string(&in);

        if (size > summary->bloom_offset - offset)
            break;
        index->blocks[i] = (struct index_entry){
            .offset = offset,
            .key_offset = (uint32_t)(key.data - index->keys->data),
            .key_len = (uint32_t)key.len,
        };
        index->heads[i] = key_head(key, index->prefix.len);
        if (++index->block_count % GROUP_BLOCKS == 0)
            index->group_heads[i / GROUP_BLOCKS] = index->heads[i];
        offset += size;
    }
    if (offset != summary->bloom_offset || index->block_count != count)
        return fail_damaged(file_name_of(FILE_STORE, summary->number), summary->index_offset,
                            "malformed index");
    index->blocks[count].offset = offset;
    index->memory = (int64_t)(index->bloom->size + index->keys->size +
                              count * (sizeof(*index->blocks) + sizeof(*index->heads)));
    return 0;
}

int file_index_decode(const struct file_summary *summary, struct slice frames,
                      struct file_index **index)
{
    size_t bloom_size = summary->index_offset - summary->bloom_offset;
    struct file_index *decoded = mem_zalloc(sizeof(*decoded));

    if (!decoded)
        return -ENOMEM;
    decoded->prefix =
        slice_head(summary->first_key, slice_common_prefix(summary->first_key, summary->last_key));

    int rc = frame_decode(slice_head(frames, bloom_size), summary->number, summary->bloom_offset,
                          &decoded->bloom);
    if (rc == 0)
        rc = frame_decode(slice_tail(frames, bloom_size), summary->number, summary->index_offset,
                          &decoded->keys);
    if (rc == 0)
        rc = parse_blocks(decoded, summary);
    if (rc < 0) {
        file_index_free(decoded);
        return rc;
    }
    *index = decoded;
    return 0;
}

void file_index_free(struct file_index *index)
{
    block_unref(index->bloom);
    block_unref(index->keys);
    free(index->blocks);
    free(index->heads);
    free(index->group_heads);
    free(index);
}

static size_t blocks_below(const struct file_index *index, uint64_t head)
{
    size_t groups = index->block_count / GROUP_BLOCKS;
    size_t first = heads_below(index->group_heads, groups, head) * GROUP_BLOCKS;
    size_t count = MIN(GROUP_BLOCKS, index->block_count - first);

    mem_prefetch(&index->heads[first], count * sizeof(*index->heads));
    mem_prefetch(&index->blocks[first], count * sizeof(*index->blocks));
    return first + heads_below(&index->heads[first], count, head);
}

size_t file_index_find(const struct file_index *index, struct slice key)
{
    size_t count = index->block_count;

    if (!slice_starts_with(key, index->prefix))
        return slice_compare(key, index->prefix) < 0 ? 0 : count;

    uint64_t head = key_head(key, index->prefix.len);
    size_t low = blocks_below(index, head);
    if (low == count || index->heads[low] != head)
        return low;

    size_t high = head == UINT64_MAX ? count : blocks_below(index, head + 1);
    while (low < high) {
        size_t middle = (low + high) / 2;
        const struct index_entry *block = &index->blocks[middle];

        if (slice_compare(slice_of(index->keys->data + block->key_offset, block->key_len), key) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}
