#include "engine/local/memstore/memstore.h"

#include "engine/base/bisect.h"
#include "engine/base/task.h"
#include "engine/local/common/key.h"

struct memstore_item {
    uint64_t sequence;
    int64_t version;
    uint32_t key_len;
    uint32_t value_len;
    uint8_t kind;
    bool has_extra;
    bool has_rare;
    atomic_bool is_void;
    bool has_written;
    bool has_history;
    char data[]; /* the key, the value, and any written_ms, history_ms and struct rare */
};

struct rare {
    int64_t extra;
    int64_t deadline_ms;
    const struct memstore_item *base;
    size_t size;
};

/*
 * Every key that can reach a node starts with the same `skip` bytes, and `heads` holds the next
 * eight of each, so a search seldom leaves the node. In a branch, items[i] is the first item that
 * children[i + 1] was split off with. An equal key goes left, before its older entries.
 */
struct memstore_node {
    uint32_t count;
    uint32_t skip;
    uint32_t height; /* 0 for a leaf */
    uint64_t heads[MEMSTORE_FANOUT];
    const struct memstore_item *items[MEMSTORE_FANOUT];
    struct memstore_node *children[]; /* in a leaf there is one: the next leaf */
};

/* The items that bound a node's keys; NULL at the edges of the tree. */
struct fences {
    const struct memstore_item *low, *high;
};

static struct slice item_key(const struct memstore_item *item)
{
    return slice_of(item->data, item->key_len);
}

static struct slice item_value(const struct memstore_item *item)
{
    return slice_of(item->data + item->key_len, item->value_len);
}

/* What follows the value and that many times. The times are too common to be in struct rare. */
static const char *item_after(const struct memstore_item *item, size_t times)
{
    return item->data + item->key_len + item->value_len + times * sizeof(int64_t);
}

static int64_t item_time_ms(const struct memstore_item *item, size_t position)
{
    int64_t ms;

    memcpy(&ms, item_after(item, position), sizeof(ms));
    return ms;
}

static struct rare item_rare(const struct memstore_item *item)
{
    struct rare rare = {.size = item->value_len};

    if (item->has_rare)
        memcpy(&rare, item_after(item, item->has_written + item->has_history), sizeof(rare));
    return rare;
}

struct memstore *memstore_new(void)
{
    struct memstore *memstore = mem_alloc(sizeof(*memstore));

    if (memstore) {
        *memstore = (struct memstore){
            .refs = 1,
            .lock = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP,
            .min_version = NO_ENTRIES.min_version,
            .max_version = NO_ENTRIES.max_version,
            .first_sequence = UINT64_MAX,
        };
    }
    return memstore;
}

struct memstore *memstore_ref(struct memstore *memstore)
{
    ref_take(&memstore->refs);
    return memstore;
}

void memstore_unref(struct memstore *memstore)
{
    if (!memstore || !ref_drop(&memstore->refs))
        return;
    pthread_rwlock_destroy(&memstore->lock);
    arena_release(&memstore->arena);
    free(memstore);
}

static size_t node_size(bool is_leaf)
{
    return sizeof(struct memstore_node) + (is_leaf ? 1 : MEMSTORE_FANOUT + 1) * sizeof(void *);
}

/* Returns the child, and prefetches what a search will read of it. */
static struct memstore_node *descend(const struct memstore_node *node, size_t at)
{
    mem_prefetch(node->children[at], node_size(node->height == 1));
    return node->children[at];
}

/* The number of items in `node` whose key is below `key`. */
static size_t lower_bound(const struct memstore_node *node, struct slice key)
{
    uint64_t head = key_head(key, node->skip);
    size_t low = heads_below(node->heads, node->count, head);
    size_t high = low, at;

    while (high < node->count && node->heads[high] == head)
        high++;
    bisect(at, low, high, slice_compare(item_key(node->items[at]), key) < 0);
    return at;
}

static struct memstore_node *new_node(struct memstore *memstore, uint32_t height)
{
    struct memstore_node *node = arena_alloc(&memstore->arena, node_size(height == 0));

    if (node) {
        node->count = node->skip = 0;
        node->height = height;
        node->children[0] = NULL;
    }
    return node;
}

static void insert_item(struct memstore_node *node, size_t at, const struct memstore_item *item)
{
    size_t after = node->count++ - at;

    memmove(&node->heads[at + 1], &node->heads[at], after * sizeof(node->heads[0]));
    memmove(&node->items[at + 1], &node->items[at], after * sizeof(node->items[0]));
    node->heads[at] = key_head(item_key(item), node->skip);
    node->items[at] = item;
}

static struct fences child_fences(const struct memstore_node *node, size_t at, struct fences own)
{
    return (struct fences){at > 0 ? node->items[at - 1] : own.low,
                           at < node->count ? node->items[at] : own.high};
}

static void narrow(struct memstore_node *node, struct fences fences)
{
    if (!fences.low || !fences.high)
        return;

    size_t skip = slice_common_prefix(item_key(fences.low), item_key(fences.high));
    if (skip == node->skip)
        return;
    node->skip = (uint32_t)skip;
    for (size_t i = 0; i < node->count; i++)
        node->heads[i] = key_head(item_key(node->items[i]), skip);
}

/* Splits the full child `at` of `parent`, on the way to inserting `key`. */
static int split_child(struct memstore *memstore, struct memstore_node *parent, size_t at,
                       struct fences fences, struct slice key)
{
    struct memstore_node *left = parent->children[at];
    struct memstore_node *right = new_node(memstore, left->height);

    if (!right)
        return -ENOMEM;

    /* Ascending inserts never return to the left node, so leave it nearly full. */
    bool is_ascending = !child_fences(parent, at, fences).high &&
                        slice_compare(key, item_key(left->items[MEMSTORE_FANOUT - 1])) > 0;
    size_t middle = is_ascending ? MEMSTORE_FANOUT - 2 : MEMSTORE_FANOUT / 2;
    size_t first = left->height == 0 ? middle : middle + 1;

    right->count = (uint32_t)(MEMSTORE_FANOUT - first);
    right->skip = left->skip;
    memcpy(right->heads, &left->heads[first], right->count * sizeof(left->heads[0]));
    memcpy(right->items, &left->items[first], right->count * sizeof(left->items[0]));
    if (left->height == 0) {
        right->children[0] = left->children[0];
        left->children[0] = right;
    } else {
        memcpy(right->children, &left->children[first], (right->count + 1) * sizeof(right));
    }
    left->count = (uint32_t)middle;

    memmove(&parent->children[at + 2], &parent->children[at + 1],
            (parent->count - at) * sizeof(right));
    parent->children[at + 1] = right;
    insert_item(parent, at, left->items[middle]);
    narrow(left, child_fences(parent, at, fences));
    narrow(right, child_fences(parent, at + 1, fences));
    return 0;
}

/* Splits full nodes on the way down, so that running out of memory leaves a sound tree. */
static int insert(struct memstore *memstore, const struct memstore_item *item)
{
    struct memstore_node *node = memstore->root;
    struct slice key = item_key(item);
    struct fences fences = {0};

    if (!node || node->count == MEMSTORE_FANOUT) {
        node = new_node(memstore, node ? node->height + 1 : 0);
        if (!node)
            return -ENOMEM;
        node->children[0] = memstore->root;
        memstore->root = node;
    }
    while (node->height > 0) {
        size_t at = lower_bound(node, key);

        if (descend(node, at)->count == MEMSTORE_FANOUT) {
            if (split_child(memstore, node, at, fences, key) < 0)
                return -ENOMEM;
            at += slice_compare(item_key(node->items[at]), key) < 0;
        }
        fences = child_fences(node, at, fences);
        node = node->children[at];
    }
    insert_item(node, lower_bound(node, key), item);
    return 0;
}

bool memstore_newest_put(struct memstore *memstore, struct slice key, struct entry *put)
{
    struct memstore_iterator newest;

    memstore_iterator_init(&newest, memstore, UINT64_MAX);
    iterator_seek(&newest.iterator, key);
    *put = newest.iterator.entry;
    return iterator_is_at(&newest.iterator, key) && entry_is_put(put);
}

/* Only the one writer changes these, and publishing its sequence orders them for readers. */
#define NOTE(field, value) atomic_store_explicit(&memstore->field, value, memory_order_relaxed)

static void note_entry(struct memstore *memstore, const struct entry *entry)
{
    NOTE(entries, memstore->entries + 1);
    NOTE(first_sequence, MIN(memstore->first_sequence, entry->sequence));
    if (entry->deadline_ms) {
        NOTE(min_deadline, earlier_deadline(memstore->min_deadline, entry->deadline_ms));
        NOTE(max_deadline, MAX(memstore->max_deadline, entry->deadline_ms));
    }
    if (entry_is_put(entry)) {
        NOTE(min_version, MIN(memstore->min_version, entry->version));
        NOTE(max_version, MAX(memstore->max_version, entry->version));
    } else {
        NOTE(deletes, memstore->deletes + 1);
        NOTE(row_deletes, memstore->row_deletes + key_is_row(entry->key, key_stem(entry->key)));
    }
}

int memstore_add(struct memstore *memstore, const struct entry *entry, struct memstore_item **item)
{
    struct rare rare = {
        .extra = entry->extra, .deadline_ms = entry->deadline_ms, .size = entry->value.len};
    size_t rare_size =
        entry->has_extra || entry->deadline_ms || entry->kind == ENTRY_APPEND ? sizeof(rare) : 0;

    if (entry->kind == ENTRY_APPEND) {
        struct entry base;

        if (!memstore_newest_put(memstore, entry->key, &base))
            return fail(EINVAL, "an append has no value to add to");
        rare.base = base.item;
        rare.size += base.size;
    }

    struct slice written = slice_of(&entry->written_ms, entry->written_ms ? sizeof(int64_t) : 0);
    struct slice history = slice_of(&entry->history_ms, entry->history_ms ? sizeof(int64_t) : 0);
    struct memstore_item *added =
        arena_alloc(&memstore->arena, sizeof(*added) + entry->key.len + entry->value.len +
                                          written.len + history.len + rare_size);
    if (!added)
        return -ENOMEM;
    *added = (struct memstore_item){
        .sequence = entry->sequence,
        .version = entry->version,
        .key_len = (uint32_t)entry->key.len,
        .value_len = (uint32_t)entry->value.len,
        .kind = (uint8_t)entry->kind,
        .has_extra = entry->has_extra,
        .has_rare = rare_size > 0,
        .has_written = written.len,
        .has_history = history.len,
    };

    char *end = slice_copy(slice_copy(added->data, entry->key), entry->value);
    memcpy(slice_copy(slice_copy(end, written), history), &rare, rare_size);

    lock_for_writing(&memstore->lock);
    int rc = insert(memstore, added);
    pthread_rwlock_unlock(&memstore->lock);

    NOTE(bytes, memstore->arena.bytes);
    if (rc < 0)
        return rc;
    note_entry(memstore, entry);
    if (item)
        *item = added;
    return 0;
}

void memstore_void(struct memstore_item *item)
{
    item->is_void = true;
}

struct entry_stats memstore_contents(const struct memstore *memstore)
{
    return (struct entry_stats){
        .entries = memstore->entries,
        .deletes = memstore->deletes,
        .row_deletes = memstore->row_deletes,
        .depth = memstore->entries,
        .min_version = memstore->min_version,
        .max_version = memstore->max_version,
        .min_deadline = memstore->min_deadline,
        .max_deadline = memstore->max_deadline,
    };
}

int entry_value(const struct entry *entry, struct buf *space, struct slice *value)
{
    *value = entry->value;
    if (entry->kind != ENTRY_APPEND)
        return 0;

    buf_clear(space);
    if (!buf_reserve(space, entry->size))
        return buf_status(space);

    size_t end = space->len = entry->size;
    for (const struct memstore_item *part = entry->item; part; part = item_rare(part).base) {
        end -= part->value_len;
        slice_copy(space->data + end, item_value(part));
    }
    *value = buf_slice(space);
    return 0;
}

static struct memstore_iterator *self_of(struct iterator *iterator)
{
    return container_of(iterator, struct memstore_iterator, iterator);
}

/* Needs the lock. An empty key finds the first leaf, or with `to_last` the last. */
static const struct memstore_node *find_leaf(const struct memstore *memstore, struct slice key,
                                             bool to_last, size_t *at)
{
    const struct memstore_node *node = memstore->root;

    for (*at = 0; node; node = descend(node, *at)) {
        *at = to_last ? node->count : lower_bound(node, key);
        if (node->height == 0)
            break;
    }
    return node;
}

bool memstore_may_hold(struct memstore *memstore, struct slice key)
{
    size_t at;

    if (memstore->entries == 0)
        return false;
    lock_for_reading(&memstore->lock);
    const struct memstore_node *leaf = find_leaf(memstore, key, false, &at);
    if (at == leaf->count) {
        leaf = leaf->children[0];
        at = 0;
    }
    bool may_hold = leaf && leaf->heads[at] == key_head(key, leaf->skip);
    pthread_rwlock_unlock(&memstore->lock);
    return may_hold;
}

/* Needs the lock. */
static void copy_leaf(struct memstore_iterator *self, const struct memstore_node *leaf, size_t from)
{
    self->position = 0;
    self->count = leaf ? leaf->count - from : 0;
    self->next_leaf = leaf ? leaf->children[0] : NULL;
    if (leaf)
        memcpy(self->items, &leaf->items[from], self->count * sizeof(self->items[0]));
}

static void describe(const struct memstore_item *item, struct entry *entry)
{
    struct rare rare = item_rare(item);

    *entry = (struct entry){
        .key = item_key(item),
        .value = item_value(item),
        .size = rare.size,
        .sequence = item->sequence,
        .written_ms = item->has_written ? item_time_ms(item, 0) : 0,
        .history_ms = item->has_history ? item_time_ms(item, item->has_written) : 0,
        .version = item->version,
        .extra = rare.extra,
        .deadline_ms = rare.deadline_ms,
        .has_extra = item->has_extra,
        .kind = item->kind,
        .item = item,
    };
}

struct entry memstore_item_entry(const struct memstore_item *item)
{
    struct entry entry;

    describe(item, &entry);
    return entry;
}

static void show(struct iterator *iterator, const struct memstore_item *item)
{
    iterator->valid = true;
    describe(item, &iterator->entry);
}

static int memstore_next(struct iterator *iterator)
{
    struct memstore_iterator *self = self_of(iterator);

    for (;;) {
        while (self->position < self->count) {
            const struct memstore_item *item = self->items[self->position++];

            if (item->sequence <= self->sequence && !item->is_void) {
                show(iterator, item);
                return 0;
            }
        }
        if (!self->next_leaf) {
            iterator->valid = false;
            return 0;
        }
        lock_for_reading(&self->memstore->lock);
        copy_leaf(self, self->next_leaf, 0);
        pthread_rwlock_unlock(&self->memstore->lock);

        /* Adjacent keys are far apart in memory, so prefetch them. */
        for (size_t i = 0; i < self->count; i++)
            mem_prefetch(self->items[i], 2 * CACHE_LINE);
        if (self->next_leaf)
            mem_prefetch(self->next_leaf, node_size(true));
    }
}

static int memstore_seek(struct iterator *iterator, struct slice key)
{
    struct memstore_iterator *self = self_of(iterator);
    size_t at;

    lock_for_reading(&self->memstore->lock);
    const struct memstore_node *leaf = find_leaf(self->memstore, key, false, &at);
    copy_leaf(self, leaf, at);
    pthread_rwlock_unlock(&self->memstore->lock);
    return memstore_next(iterator);
}

/* May find a key that has no visible entry, which costs the caller only a wasted seek. */
static int memstore_seek_before(struct iterator *iterator, struct slice key)
{
    struct memstore_iterator *self = self_of(iterator);
    size_t at;

    iterator->valid = false;
    lock_for_reading(&self->memstore->lock);
    const struct memstore_node *leaf = find_leaf(self->memstore, key, key.len == 0, &at);
    /* Every leaf but the first holds its own low fence, which is below `key`. */
    if (leaf && at > 0)
        show(iterator, leaf->items[at - 1]);
    pthread_rwlock_unlock(&self->memstore->lock);
    return 0;
}

void memstore_iterator_init(struct memstore_iterator *iterator, struct memstore *memstore,
                            uint64_t sequence)
{
    static const struct iterator_ops ops = {
        .seek = memstore_seek,
        .seek_before = memstore_seek_before,
        .next = memstore_next,
    };

    iterator->iterator = (struct iterator){.ops = &ops};
    iterator->memstore = memstore;
    iterator->sequence = sequence;
}
