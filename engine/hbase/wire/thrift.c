#include "engine/hbase/wire/thrift.h"

static void add_field(struct buf *out, int id, enum thrift_type type)
{
    buf_add(out, (uint8_t[]){type, (uint8_t)(id >> 8), (uint8_t)id}, 3);
}

void thrift_add_i32(struct buf *out, uint32_t value)
{
    buf_add(out, &(uint32_t){htobe32(value)}, 4);
}

void thrift_add_binary(struct buf *out, struct slice value)
{
    thrift_add_i32(out, (uint32_t)value.len);
    buf_add_slice(out, value);
}

void thrift_bool(struct buf *out, int id, bool value)
{
    add_field(out, id, THRIFT_BOOL);
    buf_add_byte(out, value);
}

void thrift_i32(struct buf *out, int id, int32_t value)
{
    add_field(out, id, THRIFT_I32);
    thrift_add_i32(out, (uint32_t)value);
}

void thrift_i64(struct buf *out, int id, int64_t value)
{
    add_field(out, id, THRIFT_I64);
    buf_add(out, &(uint64_t){htobe64((uint64_t)value)}, 8);
}

void thrift_binary(struct buf *out, int id, struct slice value)
{
    add_field(out, id, THRIFT_BINARY);
    thrift_add_binary(out, value);
}

void thrift_struct(struct buf *out, int id)
{
    add_field(out, id, THRIFT_STRUCT);
}

void thrift_end(struct buf *out)
{
    buf_add_byte(out, 0);
}

static size_t begin_count(struct buf *out)
{
    size_t at = out->len;

    thrift_add_i32(out, 0);
    return at;
}

size_t thrift_list(struct buf *out, int id, enum thrift_type item)
{
    add_field(out, id, THRIFT_LIST);
    buf_add_byte(out, item);
    return begin_count(out);
}

size_t thrift_map(struct buf *out, int id, enum thrift_type value)
{
    add_field(out, id, THRIFT_MAP);
    buf_add(out, (uint8_t[]){THRIFT_BINARY, value}, 2);
    return begin_count(out);
}

static uint32_t load_big_u32(const char *from)
{
    return __builtin_bswap32(load_u32(from));
}

void thrift_count(struct buf *out, size_t container)
{
    if (!out->failed)
        store_u32(out->data + container,
                  __builtin_bswap32(load_big_u32(out->data + container) + 1));
}

int32_t thrift_read_i32(struct decoder *in)
{
    return (int32_t)__builtin_bswap32(decode_u32(in));
}

int64_t thrift_read_i64(struct decoder *in)
{
    return (int64_t)__builtin_bswap64(decode_u64(in));
}

struct slice thrift_read_binary(struct decoder *in)
{
    return decode_bytes(in, (uint32_t)thrift_read_i32(in));
}

uint32_t thrift_read_field(struct decoder *in)
{
    uint32_t field = decode_byte(in);

    if (field) {
        field = field << 8 | decode_byte(in);
        field = field << 8 | decode_byte(in);
    }
    return in->failed ? 0 : field;
}

static size_t reject(struct decoder *in)
{
    *in = (struct decoder){.failed = true};
    return 0;
}

void thrift_skip(struct decoder *in, uint32_t field)
{
    struct thrift_meter meter;

    thrift_meter_start(&meter, 0, field >> 16);
    if (thrift_meter_advance(&meter, in->rest) == METER_DONE)
        decode_bytes(in, meter.at);
    else
        reject(in);
}

size_t thrift_read_list(struct decoder *in, enum thrift_type item)
{
    bool has_type = decode_byte(in) == item;
    uint32_t count = (uint32_t)thrift_read_i32(in);

    return has_type && count <= in->rest.len ? count : reject(in);
}

size_t thrift_read_binary_map(struct decoder *in)
{
    return decode_byte(in) == THRIFT_BINARY ? thrift_read_list(in, THRIFT_BINARY) : reject(in);
}

void thrift_meter_start(struct thrift_meter *meter, size_t at, enum thrift_type type)
{
    meter->at = at;
    meter->depth = 1;
    meter->levels[0] = (struct thrift_level){1, {type, type}};
}

/* The bytes that every value of a type begins with, or -1 if there is no such type. */
static int head_size(uint8_t type)
{
    static const uint8_t sizes[] = {
        [THRIFT_BOOL] = 1, [THRIFT_BYTE] = 1, [THRIFT_DOUBLE] = 8, [THRIFT_I16] = 2,
        [THRIFT_I32] = 4,  [THRIFT_I64] = 8,  [THRIFT_BINARY] = 4, [THRIFT_MAP] = 6,
        [THRIFT_SET] = 5,  [THRIFT_LIST] = 5,
    };

    if (type == THRIFT_STRUCT)
        return 0;
    return type < sizeof(sizes) && sizes[type] ? sizes[type] : -1;
}

static enum meter_state need(struct thrift_meter *meter, size_t end)
{
    meter->needed = end;
    return METER_SHORT;
}

/* Passes over the value at `at`, or enters it if it holds others; else changes nothing. */
static enum meter_state meter_value(struct thrift_meter *meter, struct slice bytes, size_t at,
                                    uint8_t type)
{
    int head = head_size(type);

    if (head < 0 || (type >= THRIFT_STRUCT && meter->depth == THRIFT_DEPTH_MAX))
        return METER_MALFORMED;

    size_t end = at + (size_t)head;
    if (end > bytes.len)
        return need(meter, end);

    if (type == THRIFT_STRUCT) {
        meter->levels[meter->depth++].left = -1;
    } else if (type >= THRIFT_BINARY) {
        uint32_t count = load_big_u32(bytes.data + end - 4);

        if (count > INT32_MAX)
            return METER_MALFORMED;
        /* Every item takes a byte at least, so a false count shows at once. */
        if (count > bytes.len - end)
            return need(meter, end + count);
        if (type == THRIFT_BINARY)
            end += count;
        else
            meter->levels[meter->depth++] = (struct thrift_level){
                type == THRIFT_MAP ? 2 * (int64_t)count : count,
                {(uint8_t)bytes.data[at], (uint8_t)bytes.data[end - 5]},
            };
    }
    meter->at = end;
    return METER_DONE;
}

enum meter_state thrift_meter_advance(struct thrift_meter *meter, struct slice bytes)
{
    enum meter_state state = METER_DONE;

    while (meter->depth && state == METER_DONE) {
        struct thrift_level *level = &meter->levels[meter->depth - 1];

        if (level->left == 0) {
            meter->depth--;
        } else if (level->left > 0) {
            state = meter_value(meter, bytes, meter->at, level->types[level->left % 2]);
            level->left -= state == METER_DONE;
        } else if (meter->at >= bytes.len) {
            state = need(meter, meter->at + 1);
        } else if (bytes.data[meter->at] == 0) {
            meter->at++;
            meter->depth--;
        } else {
            state = meter_value(meter, bytes, meter->at + 3, (uint8_t)bytes.data[meter->at]);
        }
    }
    return state;
}
