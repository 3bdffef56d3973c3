#include "tests/fuzz/messages.h"

#include "serve/filter/stock.h"
#include "serve/proto/client.pb-c.h"
#include "serve/tables/regions.h"

struct maker {
    const struct hbase_server *server;
    struct decoder *choices; /* all zeroes once they run out, which ends every message */
    struct buf *out;
};

struct java_class {
    const char *name;
    const ProtobufCMessageDescriptor *message;
};

static const struct java_class filters[] = {
#define X(name, message, make) {FILTER_PACKAGE name, &pb__##message##__descriptor},
    STOCK_FILTERS(X)
#undef X
};

#define COMPARATOR(name, message)                                                                  \
    {                                                                                              \
        FILTER_PACKAGE name "Comparator", &pb__##message##__descriptor                             \
    }
static const struct java_class comparators[] = {
    COMPARATOR("Binary", value_comparator),
    COMPARATOR("BigDecimal", value_comparator),
    COMPARATOR("BinaryComponent", component_comparator),
    COMPARATOR("BinaryPrefix", value_comparator),
    COMPARATOR("Bit", bit_comparator),
    COMPARATOR("Long", value_comparator),
    COMPARATOR("Null", one_value),
    COMPARATOR("RegexString", regex_comparator),
    COMPARATOR("Substring", one_value),
};

/* clang-format off */
static const char *const words[] = {
    "a", "b", "q", "r", "w", "x", "t", "", "12345678", "default", "hbase", "meta", "info", "table",
    "\xff", ".*", "0", "1", "true", "false", "UTF-8", "ISO-8859-1", "US-ASCII", "_ttl", "_rr_",
    "_raw_", "flush-table-proc", "VERSIONS", "MIN_VERSIONS", "TTL", "KEEP_DELETED_CELLS",
    "COMPRESSION", "BLOOMFILTER", "BLOCKSIZE", "IN_MEMORY", "MEMSTORE_FLUSHSIZE", "MAX_FILESIZE",
    "READONLY", "SPLIT_POLICY", "coprocessor$1",
};

static const uint64_t numbers[] = {
    0, 1, 2, 3, 5, 12, 23, 100, INT32_MAX, (uint64_t)INT32_MIN, UINT32_MAX, INT64_MAX - 1, INT64_MAX,
    (uint64_t)INT64_MIN, UINT64_MAX,
};
/* clang-format on */

static size_t choose(struct maker *maker, size_t count)
{
    return decode_byte(maker->choices) % count;
}

static uint64_t choose_number(struct maker *maker)
{
    uint8_t choice = decode_byte(maker->choices);

    return choice < 0x80 ? numbers[choice % ARRAY_SIZE(numbers)] : decode_varint(maker->choices);
}

static struct slice choose_bytes(struct maker *maker)
{
    uint8_t choice = decode_byte(maker->choices);

    if (choice < 0x80)
        return slice_str(words[choice % ARRAY_SIZE(words)]);
    return decode_bytes(maker->choices, MIN((size_t)choice % 64, maker->choices->rest.len));
}

static void add_number(struct maker *maker, uint32_t field, uint64_t number)
{
    buf_add_varint(maker->out, field << 3 | PROTOBUF_C_WIRE_TYPE_VARINT);
    buf_add_varint(maker->out, number);
}

static void add_bytes(struct maker *maker, uint32_t field, struct slice bytes)
{
    buf_add_varint(maker->out, field << 3 | PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED);
    buf_add_varint(maker->out, bytes.len);
    buf_add_slice(maker->out, bytes);
}

static void add_nested(struct maker *maker, uint32_t field, const ProtobufCMessageDescriptor *type)
{
    struct buf nested = {0};

    add_chosen_message(maker->server, maker->choices, type, &nested);
    add_bytes(maker, field, buf_slice(&nested));
    buf_release(&nested);
}

/* Half of the time, a field for which few values get any further has one of those. */
static struct slice choose_text(struct maker *maker, const char *field)
{
    static const char *const usual[][2] = {
        {"charset", "UTF-8"}, {"family", "a"}, {"qualifier", "q"}, {"row", "r"}, {"table", "t"},
    };

    for (size_t i = 0; i < ARRAY_SIZE(usual); i++) {
        if (strcmp(field, usual[i][0]) == 0 && choose(maker, 2) == 0)
            return slice_str(usual[i][1]);
    }
    return choose_bytes(maker);
}

static void add_field(struct maker *maker, const ProtobufCFieldDescriptor *field)
{
    const ProtobufCEnumDescriptor *names = field->descriptor;

    if (field->type == PROTOBUF_C_TYPE_MESSAGE) {
        add_nested(maker, field->id, field->descriptor);
    } else if (field->type == PROTOBUF_C_TYPE_BYTES || field->type == PROTOBUF_C_TYPE_STRING) {
        add_bytes(maker, field->id, choose_text(maker, field->name));
    } else if (field->type == PROTOBUF_C_TYPE_FLOAT) {
        buf_add_varint(maker->out, field->id << 3 | PROTOBUF_C_WIRE_TYPE_32BIT);
        buf_add_u32(maker->out, decode_u32(maker->choices));
    } else if (field->type == PROTOBUF_C_TYPE_ENUM) {
        size_t at = choose(maker, names->n_values + 1);

        add_number(maker, field->id,
                   at < names->n_values ? (uint64_t)names->values[at].value : choose_number(maker));
    } else if (strcmp(field->name, "scanner_id") == 0) {
        add_number(maker, field->id,
                   ((uint64_t)maker->server->start_ms << 20) + 1 + choose(maker, 3));
    } else {
        add_number(maker, field->id, choose_number(maker));
    }
}

static void add_fields(struct maker *maker, const ProtobufCMessageDescriptor *type)
{
    for (unsigned i = 0; i < type->n_fields; i++) {
        const ProtobufCFieldDescriptor *field = &type->fields[i];
        size_t count = field->label == PROTOBUF_C_LABEL_REQUIRED
                           ? 1
                           : choose(maker, field->label == PROTOBUF_C_LABEL_REPEATED ? 4 : 2);

        while (count--)
            add_field(maker, field);
    }
}

static void add_class(struct maker *maker, const struct java_class *class)
{
    add_bytes(maker, 1, slice_str(class->name));
    add_nested(maker, 2, class->message);
}

/* One of the regions that the table t has now, by either name, or else hbase:meta. */
static void add_region(struct maker *maker)
{
    struct session *session = maker->server->session;
    const struct schema *schema = NULL;
    struct region_list list = {0};
    struct buf name = {0};
    size_t choice = choose(maker, 16);
    bool is_encoded = false;

    if (choice < 12 && store_find(session->store, 0, SLICE("t"), &schema) == 0 &&
        served_regions(session, schema, &list) == 0) {
        region_name_format(schema, list.items[choice % list.count].rows, &name);
        is_encoded = choice >= 8;
    } else {
        buf_add_str(&name, META_TABLE ",,1");
    }
    add_number(maker, 1, 1 + is_encoded);
    add_bytes(maker, 2,
              is_encoded ? slice_of(name.data + name.len - 1 - ENCODED_NAME_LEN, ENCODED_NAME_LEN)
                         : buf_slice(&name));
    buf_release(&name);
    region_list_release(&list);
    schema_unref(schema);
}

void add_chosen_message(const struct hbase_server *server, struct decoder *choices,
                        const ProtobufCMessageDescriptor *type, struct buf *out)
{
    struct maker maker = {server, choices, out};

    if (type == &pb__filter__descriptor) {
        add_class(&maker, &filters[choose(&maker, ARRAY_SIZE(filters))]);
    } else if (type == &pb__comparator__descriptor) {
        add_class(&maker, &comparators[choose(&maker, ARRAY_SIZE(comparators))]);
    } else if (type == &pb__region_specifier__descriptor) {
        add_region(&maker);
    } else if (type == &pb__table_name__descriptor && choose(&maker, 2) == 0) {
        add_bytes(&maker, 1, SLICE("default"));
        add_bytes(&maker, 2, SLICE("t"));
    } else if (type == &pb__service_call__descriptor) {
        add_bytes(&maker, 2, SLICE("MultiRowMutationService"));
        add_bytes(&maker, 3, SLICE("MutateRows"));
        add_nested(&maker, 4, &pb__mutate_rows_request__descriptor);
    } else {
        add_fields(&maker, type);
    }
}
