/* Walks the entries of a store file, a block at a time. */
#pragma once

#include "engine/local/file/block.h"
#include "engine/local/file/store_file.h"
#include "engine/local/iterator.h"

/* It points into itself, so it must not be moved. */
struct file_iterator {
    struct iterator iterator;
    struct store_file *file;
    struct block_fetcher fetcher;
    struct block_reader reader;

    /* The current block and the one before it: a reverse scan goes to and fro between them. */
    struct held_block {
        struct block *block;
        size_t number;
    } held[2];
    size_t blocks_fetched;
    char key_space[128];
};

/* With CACHE_EVICT_FOR it stops evicting, and reads ahead, once it proves to be a long scan. */
void file_iterator_init(struct file_iterator *iterator, struct store_file *file,
                        enum cache_policy policy, struct counters *counters);

/* To the start of a block, for those who know the index. */
int file_iterator_seek_block(struct file_iterator *iterator, size_t number);
