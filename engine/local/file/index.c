#include "engine/local/file/index.h"

#include "engine/base/bisect.h"
#include "engine/local/common/key.h"
#include "engine/local/disk/header.h"

enum {
    GROUP_ENTRIES = 16,
    BLOCK_FIELDS = 1, /* the varints before each key */
    PARTITION_FIELDS = 4,
};

static int fail_malformed(const struct file_summary *summary, uint64_t offset)
{
    return fail_damaged(file_name_of(FILE_STORE, summary->number), offset, "malformed index");
}

/* What a list of entries needs in memory. `count` is 0 if it is malformed. */
struct index_size {
    size_t count;
    size_t key_bytes;
};

static struct index_size measure(struct slice list, int fields)
{
    struct decoder in = {list};
    struct index_size size = {0};

    for (; in.rest.len; size.count++) {
        for (int i = 0; i < fields; i++)
            decode_varint(&in);
        size.key_bytes += decode_string(&in).len;
    }
    return in.failed || list.len > UINT32_MAX ? (struct index_size){0} : size;
}

/* Takes marked numbers off the front of a stored index. If they are cut short, nothing is left. */
static struct slice take_numbers(struct slice *list, int mark)
{
    struct decoder in = {*list};

    if (decode_byte(&in) != mark)
        return SLICE("");

    struct slice numbers = decode_string(&in);
    *list = in.failed ? SLICE("") : in.rest;
    return numbers;
}

/* False unless there are none, or one for each entry. */
static bool add_times(struct file_index *index, struct slice times)
{
    struct decoder in = {times};

    for (size_t i = 0; index->times && i < index->count; i++)
        index->times[i] = (int64_t)decode_varint(&in);
    return !in.failed && in.rest.len == 0;
}

static struct block *index_new(struct index_size size, bool is_top, bool has_times)
{
    size_t times = has_times ? size.count : 0;
    size_t groups = size.count / GROUP_ENTRIES;
    size_t partitions = is_top ? size.count + 1 : 0;
    struct block *block = block_new(
        sizeof(struct file_index) + (groups + size.count + times) * sizeof(uint64_t) +
        (size.count + 1) * sizeof(struct index_entry) + partitions * sizeof(struct partition) +
        size.count * sizeof(uint32_t) + size.key_bytes);

    if (!block)
        return NULL;

    struct file_index *index = index_in(block);
    *index = (struct file_index){.group_heads = (uint64_t *)(index + 1)};
    index->heads = index->group_heads + groups;
    index->times = has_times ? (int64_t *)(index->heads + size.count) : NULL;
    index->entries = (struct index_entry *)(index->heads + size.count + times);
    index->partitions = (struct partition *)(index->entries + size.count + 1);
    index->rows = (uint32_t *)(index->partitions + partitions);
    index->keys = (char *)(index->rows + size.count);
    return block;
}

/* The entry after the last says where the next one, and its key, will start. */
static void add_entry(struct file_index *index, uint64_t bytes, struct slice key)
{
    struct index_entry *entry = &index->entries[index->count++];

    entry->key_len = (uint32_t)key.len;
    slice_copy(index->keys + entry->key_offset, key);
    entry[1] = (struct index_entry){.offset = entry->offset + bytes,
                                    .key_offset = entry->key_offset + entry->key_len};
}

static void note_heads(struct file_index *index)
{
    struct slice first = file_index_key(index, 0);

    index->prefix =
        slice_head(first, slice_common_prefix(first, file_index_key(index, index->count - 1)));
    for (size_t i = 0; i < index->count; i++) {
        index->heads[i] = key_head(file_index_key(index, i), index->prefix.len);
        if ((i + 1) % GROUP_ENTRIES == 0)
            index->group_heads[i / GROUP_ENTRIES] = index->heads[i];
    }
}

/* One entry of the top-level index, as it is stored. */
struct stored_partition {
    uint64_t blocks, block_bytes, filter_frame, index_frame;
    struct slice key;
};

/* False if it does not fit between those before it and the ends that the summary gives. */
static bool add_partition(struct file_index *top, const struct file_summary *summary,
                          struct stored_partition stored)
{
    struct partition *partition = &top->partitions[top->count];
    uint64_t room = summary->summary_offset - partition->filter_offset;

    if (stored.blocks == 0 || stored.blocks > UINT32_MAX - partition->first_block ||
        stored.block_bytes > summary->bloom_offset - top->entries[top->count].offset ||
        stored.filter_frame < FRAME_TRAILER_SIZE || stored.filter_frame > MIN(room, UINT32_MAX) ||
        stored.index_frame > room - stored.filter_frame)
        return false;
    partition->filter_size = (uint32_t)(stored.filter_frame - FRAME_TRAILER_SIZE);
    partition[1] = (struct partition){
        .filter_offset = partition->filter_offset + stored.filter_frame + stored.index_frame,
        .first_block = partition->first_block + (uint32_t)stored.blocks,
    };
    add_entry(top, stored.block_bytes, stored.key);
    return true;
}

static bool add_partitions(struct file_index *top, const struct file_summary *summary,
                           struct slice list, size_t count)
{
    struct decoder in = {list};
    bool fits = count > 0;

    while (fits && top->count < count) {
        struct stored_partition stored;

        stored.blocks = decode_varint(&in);
        stored.block_bytes = decode_varint(&in);
        stored.filter_frame = decode_varint(&in);
        stored.index_frame = decode_varint(&in);
        stored.key = decode_string(&in);
        fits = add_partition(top, summary, stored);
    }
    return fits && top->entries[count].offset == summary->bloom_offset &&
           top->partitions[count].filter_offset == summary->index_offset;
}

/* In format 1 the list is of blocks: the file is one partition, and this frame is its index. */
static bool add_whole_file(struct file_index *top, const struct file_summary *summary,
                           struct slice list)
{
    return add_partition(top, summary,
                         (struct stored_partition){
                             .blocks = measure(list, BLOCK_FIELDS).count,
                             .block_bytes = summary->bloom_offset - HEADER_SIZE,
                             .filter_frame = summary->index_offset - summary->bloom_offset,
                             .index_frame = summary->summary_offset - summary->index_offset,
                             .key = summary->last_key,
                         });
}

static int parse_top(const struct file_summary *summary, struct slice list, struct block **block)
{
    struct slice times = take_numbers(&list, INDEX_TIMES_MARK);
    bool is_partitioned = list.len && list.data[0] == TOP_INDEX_MARK;
    struct index_size size = is_partitioned ? measure(slice_tail(list, 1), PARTITION_FIELDS)
                                            : (struct index_size){1, summary->last_key.len};

    *block = index_new(size, true, times.len);
    if (!*block)
        return -ENOMEM;

    struct file_index *top = index_in(*block);
    top->is_unpartitioned = !is_partitioned;
    top->entries[0] = (struct index_entry){.offset = HEADER_SIZE};
    top->partitions[0] = (struct partition){.filter_offset = summary->bloom_offset};

    bool fits = is_partitioned ? add_partitions(top, summary, slice_tail(list, 1), size.count)
                               : add_whole_file(top, summary, list);
    if (!fits || !add_times(top, times))
        return fail_malformed(summary, summary->index_offset);
    note_heads(top);
    return 0;
}

static int parse_blocks(const struct file_summary *summary, const struct file_index *top, size_t at,
                        struct slice list, struct block **block)
{
    const struct partition *partition = &top->partitions[at];
    struct extent blocks = entry_extent(&top->entries[at]);
    struct slice times = take_numbers(&list, INDEX_TIMES_MARK);
    struct decoder rows = {take_numbers(&list, INDEX_ROWS_MARK)};
    struct index_size size = measure(list, BLOCK_FIELDS);
    struct decoder in = {list};

    *block = index_new(size, false, times.len);
    if (!*block)
        return -ENOMEM;

    struct file_index *index = index_in(*block);
    index->entries[0] = (struct index_entry){.offset = blocks.from};
    while (index->count < size.count) {
        uint64_t bytes = decode_varint(&in);

        if (bytes > blocks.to - index->entries[index->count].offset)
            break;
        add_entry(index, bytes, decode_string(&in));
        index->rows[index->count - 1] = (uint32_t)decode_varint(&rows);
    }
    index->has_rows = !rows.failed && rows.rest.len == 0;
    if (index->count != size.count || index->entries[index->count].offset != blocks.to ||
        index->count != partition[1].first_block - partition->first_block ||
        !add_times(index, times))
        return fail_malformed(summary, index_extent(partition).from);
    note_heads(index);
    return 0;
}

static int drop_if_failed(int rc, struct block **block)
{
    if (rc < 0) {
        block_unref(*block);
        *block = NULL;
    }
    return rc;
}

int top_index_decode(const struct file_summary *summary, struct slice frame, struct block **top)
{
    struct block *list = NULL;
    int rc = frame_decode(frame, summary->number, summary->index_offset, &list);

    *top = NULL;
    if (rc == 0)
        rc = parse_top(summary, block_bytes(list), top);
    block_unref(list);
    return drop_if_failed(rc, top);
}

int filter_decode(const struct file_summary *summary, const struct partition *partition,
                  struct slice frame, struct block **filter)
{
    *filter = NULL;

    int rc = frame_decode(frame, summary->number, partition->filter_offset, filter);
    if (*filter && (*filter)->size != partition->filter_size)
        rc = fail_malformed(summary, partition->filter_offset);
    return drop_if_failed(rc, filter);
}

int file_index_decode(const struct file_summary *summary, const struct file_index *top,
                      size_t partition, struct slice frame, struct block **index)
{
    struct block *list = NULL;
    int rc =
        frame_decode(frame, summary->number, index_extent(&top->partitions[partition]).from, &list);

    *index = NULL;
    if (rc == 0)
        rc = parse_blocks(summary, top, partition, block_bytes(list), index);
    block_unref(list);
    return drop_if_failed(rc, index);
}

static size_t entries_below(const struct file_index *index, uint64_t head)
{
    size_t groups = index->count / GROUP_ENTRIES;
    size_t first = heads_below(index->group_heads, groups, head) * GROUP_ENTRIES;
    size_t count = MIN(GROUP_ENTRIES, index->count - first);

    __builtin_prefetch(&index->heads[first]);
    __builtin_prefetch(&index->heads[first + count]);
    return first + heads_below(&index->heads[first], count, head);
}

size_t file_index_find(const struct file_index *index, struct slice key)
{
    size_t count = index->count;

    if (!slice_starts_with(key, index->prefix))
        return slice_compare(key, index->prefix) < 0 ? 0 : count;

    uint64_t head = key_head(key, index->prefix.len);
    size_t low = entries_below(index, head);
    if (low == count || index->heads[low] != head)
        return low;

    size_t high = head == UINT64_MAX ? count : entries_below(index, head + 1);
    size_t at;
    bisect(at, low, high, slice_compare(file_index_key(index, at), key) < 0);
    return at;
}

size_t file_index_partition_of(const struct file_index *top, size_t number)
{
    size_t at;

    bisect(at, 1, top->count, top->partitions[at].first_block <= number);
    return at - 1;
}
