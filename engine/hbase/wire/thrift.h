/*
 * Thrift's binary protocol. Integers are big-endian.
 *
 *   struct   fields, then a zero byte
 *   field    u8 type, i16 id, value
 *   binary   i32 length, bytes
 *   list     u8 item type, i32 count, items (a set is the same)
 *   map      u8 key type, u8 value type, i32 count, pairs
 *
 * Nothing says how long a message is, so a meter finds its end as the bytes arrive.
 */
#pragma once

#include "engine/base/coding.h"

enum thrift_type {
    THRIFT_BOOL = 2,
    THRIFT_BYTE = 3,
    THRIFT_DOUBLE = 4,
    THRIFT_I16 = 6,
    THRIFT_I32 = 8,
    THRIFT_I64 = 10,
    THRIFT_BINARY = 11,
    THRIFT_STRUCT = 12,
    THRIFT_MAP = 13,
    THRIFT_SET = 14,
    THRIFT_LIST = 15,
};

/* A field's id and type as one number, so that a `case` matches both. Never 0. */
#define FIELD(id, type) ((uint32_t)THRIFT_##type << 16 | (id))

/* Writing bare values, as in a list. */
void thrift_add_i32(struct buf *out, uint32_t value);
void thrift_add_binary(struct buf *out, struct slice value);

/* Writing fields. thrift_end() closes a struct, whether a field or an item. */
void thrift_bool(struct buf *out, int id, bool value);
void thrift_i32(struct buf *out, int id, int32_t value);
void thrift_i64(struct buf *out, int id, int64_t value);
void thrift_binary(struct buf *out, int id, struct slice value);
void thrift_struct(struct buf *out, int id);
void thrift_end(struct buf *out);

/* Both begin empty, and return a handle for thrift_count(), to be called for each item or pair. */
size_t thrift_list(struct buf *out, int id, enum thrift_type item);
size_t thrift_map(struct buf *out, int id, enum thrift_type value); /* keys are binary */
void thrift_count(struct buf *out, size_t container);

/* Reading untrusted bytes: as with any decoder, check `failed` once, after. */
int32_t thrift_read_i32(struct decoder *in);
int64_t thrift_read_i64(struct decoder *in);
struct slice thrift_read_binary(struct decoder *in);

/* The next FIELD() of a struct, or 0 at its end. Its value must then be read or skipped. */
uint32_t thrift_read_field(struct decoder *in);
void thrift_skip(struct decoder *in, uint32_t field);

/* The count, which is never more than the bytes that are left. */
size_t thrift_read_list(struct decoder *in, enum thrift_type item);
size_t thrift_read_binary_map(struct decoder *in);

enum {
    THRIFT_DEPTH_MAX = 16
};

/* Walks one value without recursion, and can stop wherever the bytes run out. */
struct thrift_meter {
    size_t at;     /* all before it has been walked */
    size_t needed; /* after METER_SHORT: the value ends here at the earliest */
    int depth;
    struct thrift_level {
        int64_t left; /* items to come, or -1 in a struct */
        uint8_t types[2];
    } levels[THRIFT_DEPTH_MAX];
};

enum meter_state {
    METER_DONE,
    METER_SHORT,
    METER_MALFORMED,
};

void thrift_meter_start(struct thrift_meter *meter, size_t at, enum thrift_type type);

/* `bytes` is all that has arrived so far. */
enum meter_state thrift_meter_advance(struct thrift_meter *meter, struct slice bytes);
