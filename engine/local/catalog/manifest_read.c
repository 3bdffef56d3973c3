#include "engine/local/catalog/manifest.h"

#include "engine/local/disk/header.h"

/* What is malformed sets `in.failed`; the functions here return only other errors. */
struct parser {
    struct decoder in;
    struct catalog *catalog;
    struct store_file **files; /* by number */
    size_t file_count;
};

static void require(struct parser *parser, bool condition)
{
    parser->in.failed |= !condition;
}

/* A count of things that each take at least a byte. */
static size_t read_count(struct parser *parser)
{
    uint64_t count = decode_varint(&parser->in);

    require(parser, count <= parser->in.rest.len);
    return parser->in.failed ? 0 : (size_t)count;
}

static uint64_t read_up_to(struct parser *parser, uint64_t max)
{
    uint64_t value = decode_varint(&parser->in);

    require(parser, value <= max);
    return MIN(value, max);
}

/* For calls that check text: only running out of memory is not the manifest's fault. */
static int require_ok(struct parser *parser, int rc)
{
    require(parser, rc != -EINVAL && rc != -ENAMETOOLONG);
    return rc == -ENOMEM ? rc : 0;
}

static int read_files(struct parser *parser, struct file_pool *pool, uint64_t last_number)
{
    size_t count = read_count(parser);
    uint64_t previous = 0;

    parser->files = mem_array(count, sizeof(*parser->files));
    if (!parser->files)
        return -ENOMEM;
    while (parser->file_count < count) {
        struct file_summary summary;

        summary_decode(&parser->in, &summary);
        require(parser, summary.number > previous && summary.number <= last_number);
        if (parser->in.failed)
            break;
        previous = summary.number;
        parser->files[parser->file_count] = store_file_new(pool, &summary);
        if (!parser->files[parser->file_count++])
            return -ENOMEM;
    }
    return 0;
}

static int read_shelf(struct parser *parser, struct shelf *shelf)
{
    int rc = 0;

    shelf->flushed_sequence = decode_varint(&parser->in);
    for (size_t left = read_count(parser); left > 0 && rc == 0; left--) {
        uint64_t number = decode_varint(&parser->in);
        uint64_t bytes = decode_varint(&parser->in);
        struct store_file *file = store_files_find(parser->files, parser->file_count, number);

        require(parser, file && bytes <= file->bytes);
        if (!file || parser->in.failed)
            break;
        rc = shelf_add(shelf, (struct source){.file = file, .bytes = bytes});
    }
    return rc;
}

static int read_regions(struct parser *parser, struct table *table)
{
    size_t count = read_count(parser);
    size_t shelf_count = table->schema->family_count;
    struct key_range rows = {0};
    int rc = 0;

    require(parser, count > 0);
    for (size_t i = 0; i < count && rc == 0 && !parser->in.failed; i++) {
        rows = (struct key_range){rows.stop, decode_string(&parser->in)};
        require(parser, !key_range_is_empty(rows) && (rows.stop.len == 0) == (i == count - 1));
        rc = table_insert_region(table, i, region_new(rows, shelf_count));
        for (size_t j = 0; j < shelf_count && rc == 0; j++)
            rc = read_shelf(parser, &table->regions[i]->shelves[j]);
    }
    return rc;
}

static int read_schema(struct parser *parser, struct schema *schema)
{
    const struct catalog *catalog = parser->catalog;
    uint64_t id = read_up_to(parser, catalog->last_id);

    schema->parent = decode_varint(&parser->in);
    schema->is_snapshot = read_up_to(parser, 1);
    schema->created_ms = (int64_t)read_up_to(parser, VERSION_MAX);
    schema->mode = (mode_t)read_up_to(parser, UINT32_MAX);
    schema->uid = (uid_t)read_up_to(parser, UINT32_MAX);
    schema->gid = (gid_t)read_up_to(parser, UINT32_MAX);
    require(parser, id > 0 && !catalog_find_id(catalog, id) &&
                        (!schema->parent || catalog_find_id(catalog, schema->parent)));
    require_ok(parser, schema_set_name(schema, decode_string(&parser->in)));

    int rc = require_ok(parser, schema_apply(schema, decode_string(&parser->in)));
    if (rc < 0)
        return rc;
    require_ok(parser, schema_check(schema));
    schema->id = id;

    struct slice attributes = decode_string(&parser->in);
    free(schema->attributes);
    schema->attributes = attributes.len ? mem_strndup(attributes.data, attributes.len) : NULL;
    for (size_t i = 0; i < schema->family_count; i++)
        schema->families[i].id = read_up_to(parser, catalog->last_id);
    return attributes.len && !schema->attributes ? -ENOMEM : 0;
}

static int read_table(struct parser *parser)
{
    struct schema *schema = schema_new();
    int rc = schema ? read_schema(parser, schema) : -ENOMEM;

    if (rc == 0 && !parser->in.failed) {
        struct table *table = table_new(schema, NULL);

        rc = table ? catalog_put(parser->catalog, table) : -ENOMEM;
        if (rc == 0)
            rc = read_regions(parser, table);
    }
    schema_unref(schema);
    return rc;
}

static int read_body(struct parser *parser, struct file_pool *pool, struct checkpoint *checkpoint)
{
    struct catalog *catalog = parser->catalog;

    checkpoint->replay_from = read_up_to(parser, VERSION_MAX);
    checkpoint->synced = read_up_to(parser, VERSION_MAX);
    checkpoint->log_number = read_up_to(parser, VERSION_MAX);
    checkpoint->last_file_number = read_up_to(parser, VERSION_MAX);
    checkpoint->clock_ms = (int64_t)read_up_to(parser, VERSION_MAX);
    catalog->last_id = read_up_to(parser, VERSION_MAX);
    catalog->store_id = decode_varint(&parser->in);
    catalog->backup_mark = decode_varint(&parser->in);
    require(parser, checkpoint->replay_from > 0);
    require_ok(parser, settings_apply(&catalog->stored, decode_string(&parser->in)));
    catalog->settings = catalog->stored;

    int rc = read_files(parser, pool, checkpoint->last_file_number);
    for (size_t left = read_count(parser); left > 0 && rc == 0 && !parser->in.failed; left--)
        rc = read_table(parser);
    if (rc == 0 && (parser->in.failed || parser->in.rest.len))
        return fail_damaged(file_name_of(FILE_MANIFEST, 0), HEADER_SIZE, "malformed content");
    return rc;
}

static int check_copy(struct slice copy, struct slice *body)
{
    struct file_name name = file_name_of(FILE_MANIFEST, 0);
    int rc = header_check(copy, FILE_MANIFEST, name);

    if (rc < 0)
        return rc;
    if (copy.len < HEADER_SIZE + 8)
        return fail_damaged(name, copy.len, "it ends too soon");
    *body = slice_of(copy.data + HEADER_SIZE, copy.len - HEADER_SIZE - 8);
    if (checksum(*body, 0, 0) != load_u64(body->data + body->len))
        return fail_damaged(name, HEADER_SIZE, "wrong checksum");
    return 0;
}

int manifest_decode(struct slice content, struct file_pool *pool, struct catalog **catalog,
                    struct checkpoint *checkpoint)
{
    struct slice bodies[2] = {0};
    int second = check_copy(slice_tail(content, content.len / 2), &bodies[1]);
    int first = check_copy(slice_head(content, content.len / 2), &bodies[0]);

    if (first == -EPROTONOSUPPORT || (first < 0 && second < 0))
        return first;

    struct parser parser = {.in = {bodies[first < 0]}, .catalog = catalog_new()};
    int rc = parser.catalog ? read_body(&parser, pool, checkpoint) : -ENOMEM;

    for (size_t i = 0; i < parser.file_count; i++)
        store_file_unref(parser.files[i]);
    free(parser.files);
    if (rc < 0) {
        catalog_unref(parser.catalog);
        return rc;
    }
    *catalog = parser.catalog;
    return (first < 0) + (second < 0);
}
