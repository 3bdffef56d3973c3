/* The benchmark's data: a 16-byte key for each id, and a 100-byte value that snappy about halves.
 */
#pragma once

#include "engine/base/coding.h"

enum {
    KEY_BYTES = 16,
    VALUE_BYTES = 100,
    VALUE_WORDS = VALUE_BYTES / 2 / 8,
};

/* A bijection, so that ids in order make distinct keys in no order. */
static inline uint64_t mix(uint64_t z)
{
    z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9;
    z = (z ^ (z >> 27)) * 0x94d049bb133111eb;
    return z ^ (z >> 31);
}

struct pair {
    char key[KEY_BYTES];
    char value[VALUE_BYTES];
};

static inline struct slice key_of(uint64_t id, struct pair *pair)
{
    uint64_t bits = mix(id);

    for (int i = 0; i < KEY_BYTES; i++, bits <<= 4)
        pair->key[i] = "0123456789abcdef"[bits >> 60];
    return slice_of(pair->key, KEY_BYTES);
}

/*
 * A value is random words that follow from its key, twice over, and half a word more that
 * has the phase mixed in. They are cheap to make, so that checking them adds little to a scan.
 */
static inline uint64_t seed_of(struct slice key)
{
    return load_u64(key.data) * 0x9e3779b97f4a7c15 + load_u64(key.data + 8);
}

static inline uint64_t word_of(uint64_t seed, uint64_t number)
{
    uint64_t product = (seed ^ seed >> 32) * (0xbf58476d1ce4e5b9 + 0x94d049bb133111ea * number);

    return product ^ product >> 32;
}

static inline struct slice value_for(struct slice key, uint8_t phase, struct pair *pair)
{
    uint64_t seed = seed_of(key);

    for (size_t i = 0; i < VALUE_WORDS; i++) {
        store_u64(pair->value + 8 * i, word_of(seed, i));
        store_u64(pair->value + 8 * (VALUE_WORDS + i), word_of(seed, i));
    }
    store_u32(pair->value + VALUE_BYTES - 4, (uint32_t)word_of(seed, VALUE_WORDS) ^ phase);
    return slice_of(pair->value, VALUE_BYTES);
}

static inline uint32_t phase_of(struct slice key, struct slice value)
{
    return load_u32(value.data + VALUE_BYTES - 4) ^ (uint32_t)word_of(seed_of(key), VALUE_WORDS);
}

static inline bool is_value_for(struct slice key, struct slice value, uint8_t latest_phase)
{
    uint64_t seed = seed_of(key);
    uint64_t wrong = phase_of(key, value) > latest_phase;

    for (size_t i = 0; i < VALUE_WORDS; i++) {
        wrong |= load_u64(value.data + 8 * i) ^ word_of(seed, i);
        wrong |= load_u64(value.data + 8 * (VALUE_WORDS + i)) ^ word_of(seed, i);
    }
    return !wrong;
}
