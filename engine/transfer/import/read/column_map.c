#include "engine/transfer/import/read/column_map.h"

#include <stdatomic.h>

#include <ctype.h>

#include "engine/base/units.h"
#include "engine/transfer/import/detect/names.h"

static int refuse_key(const struct column_map *map, struct slice name)
{
    char space[300];
    struct buf known = BUF_IN(space);

    for (size_t i = 0; i < map->width && known.len < 200; i++)
        buf_printf(&known, "%s'%.*s'", i ? ", " : "", SLICE_ARG(map->names[i]));
    error_set("there is no column '%.*s' for the key, only %.*s; choose with --key",
              SLICE_ARG(name), SLICE_ARG(buf_slice(&known)));
    buf_release(&known);
    return -EINVAL;
}

static int find_keys(struct column_map *map, struct slice list)
{
    struct slice name;

    /*
     * Try a single column: the first, `row` in a reordered export, or one with a comma in its name.
     */
    map->key_sources[0] = 0;
    map->key_count = 1;
    if (list.len == 0 && map->names[0].len && memchr(map->names[0].data, ':', map->names[0].len))
        find_name(map->names, map->width, SLICE("row"), map->key_sources);
    if (list.len == 0 || find_name(map->names, map->width, list, map->key_sources) == 1)
        return 0;

    map->key_count = 0;
    for (bool more = true; more; map->key_count++) {
        more = slice_cut(&list, ',', &name);
        if (map->key_count == KEY_COLUMNS_MAX)
            return fail(EINVAL, "--key takes at most %d columns", KEY_COLUMNS_MAX);

        size_t matches = find_name(map->names, map->width, name, &map->key_sources[map->key_count]);
        if (matches == 0)
            return refuse_key(map, name);
        if (matches > 1)
            return fail(EINVAL,
                        "several columns are called '%.*s' but for case; spell --key exactly",
                        SLICE_ARG(name));
    }
    return 0;
}

/* info:name has a family; "Time (hh:mm)" and a URL are only names with a colon. */
static bool is_meant_as_family(const struct column_map *map, const struct schema *schema,
                               struct slice family, struct slice rest)
{
    if (map->is_exported || schema_family_index(schema, family) >= 0)
        return true;
    for (size_t i = 0; i < family.len; i++) {
        unsigned char c = (unsigned char)family.data[i];

        if (isascii(c) && !isalnum(c) && !strchr("_-.", c))
            return false;
    }
    return family_name_check(family) == 0 && !slice_starts_with(rest, SLICE("//")) &&
           !slice_starts_with(rest, SLICE(" "));
}

static int name_column(struct column_map *map, const struct column_map_rules *rules,
                       struct slice name, struct import_field *column)
{
    struct slice rest = name, family;
    bool has_colon = !rules->keeps_names_whole && slice_cut(&rest, ':', &family);

    *column = (struct import_field){.family = rules->family, .qualifier = name};
    if (!has_colon && rules->is_importtsv && schema_family_index(rules->schema, name) >= 0)
        *column = (struct import_field){.family = name};
    if (!has_colon || !is_meant_as_family(map, rules->schema, family, rest))
        return 0;

    buf_clear(&map->row);
    percent_decode(&map->row, rest);
    *column = (struct import_field){.family = family, .qualifier = buf_slice(&map->row)};
    return map->row.failed ? buf_status(&map->row) : arena_keep(&map->arena, &column->qualifier);
}

static bool is_key_source(const struct column_map *map, size_t source)
{
    for (size_t i = 0; i < map->key_count; i++) {
        if (map->key_sources[i] == source)
            return true;
    }
    return false;
}

static int add_column(struct column_map *map, const struct column_map_rules *rules, size_t source)
{
    struct slice name = map->names[source];
    bool is_key = is_key_source(map, source);

    /* Numbered rows store every column, so an unnamed first one needs a name too. */
    bool names_first = source == 0 && rules->options->numbers_rows && !rules->options->columns.len;

    if (rules->is_importtsv && slice_is(name, "HBASE_TS_KEY")) {
        map->version_source = source;
        return 0;
    }
    if ((is_key || names_first) && name.len == 0)
        name = SLICE("row");
    if ((is_key || rules->options->numbers_rows) && slice_is(name, "HBASE_ROW_KEY"))
        name = SLICE("row");
    if (rules->is_importtsv && slice_starts_with(name, SLICE("HBASE_")))
        return fail(EOPNOTSUPP, "%.*s has no counterpart here; an empty name skips a column",
                    SLICE_ARG(name));
    if (name.len == 0)
        return 0;

    struct mapped_column *column = &map->columns[map->column_count++];
    *column = (struct mapped_column){.source = source};
    column->is_key_only = is_key && map->key_count == 1 && rules->options->recipe == RECIPE_NONE;
    return name_column(map, rules, name, &column->name);
}

static int compare_columns(const void *left, const void *right)
{
    const struct mapped_column *a = left, *b = right;
    int order = field_compare(&a->name, &b->name);

    return order ? order : a->is_key_only - b->is_key_only;
}

static int sort_columns(struct column_map *map)
{
    size_t kept = 0;

    qsort(map->columns, map->column_count, sizeof(*map->columns), compare_columns);
    for (size_t i = 0; i < map->column_count; i++) {
        const struct mapped_column *column = &map->columns[i];
        const struct mapped_column *previous = &map->columns[kept ? kept - 1 : 0];

        if (kept == 0 || field_compare(&column->name, &previous->name) != 0)
            map->columns[kept++] = *column;
        else if (!column->is_key_only ||
                 slice_equal(map->names[column->source], map->names[previous->source]))
            return fail(EINVAL, "two columns are both '%.*s:%.*s'; rename one",
                        SLICE_ARG(column->name.family), SLICE_ARG(column->name.qualifier));
    }
    map->column_count = kept;
    return 0;
}

/* Every record repeats the names, and these save comparing them each time. */
static void give_name_ids(struct column_map *map)
{
    static _Atomic uint64_t last_id;
    uint64_t id = atomic_fetch_add(&last_id, map->column_count);

    for (size_t i = 0; i < map->column_count; i++)
        map->columns[i].name.name_id = ++id;
}

int column_map_build(struct column_map *map, const struct column_map_rules *rules,
                     const struct slice *names, size_t count)
{
    struct arena *arena = &map->arena;

    arena_clear(arena);
    map->width = map->column_count = 0;
    if (count == 0)
        return fail(EINVAL, "there are no columns, so there is no key");
    map->names = arena_alloc(arena, count * sizeof(*map->names));
    map->columns = arena_alloc(arena, count * sizeof(*map->columns));
    map->fields = arena_alloc(arena, count * sizeof(*map->fields));
    map->types = arena_alloc(arena, count * sizeof(*map->types));
    if (!map->names || !map->columns || !map->fields || !map->types)
        return -ENOMEM;

    map->is_exported = is_exported_header(names, count);
    for (size_t i = 0; i < count; i++) {
        map->types[i] = TYPE_NONE;
        map->names[i] = map->is_exported ? names[i] : trim_name(names[i]);
        if (arena_keep(arena, &map->names[i]) < 0)
            return -ENOMEM;
    }
    map->width = count;
    map->version_source = NO_SOURCE;
    map->placeholder = (struct import_field){rules->family, SLICE("empty_row"), .value = SLICE(""),
                                             .form = FORM_TEXT};
    map->options = rules->options;

    bool has_listed_key = rules->is_importtsv && rules->key.len == 0;
    struct slice key = has_listed_key ? SLICE("HBASE_ROW_KEY") : rules->key;
    int rc = rules->options->numbers_rows ? 0 : find_keys(map, key);
    for (size_t i = 0; i < count && rc == 0; i++)
        rc = add_column(map, rules, i);
    if (rc == 0)
        rc = sort_columns(map);
    if (rc == 0)
        give_name_ids(map);
    else
        map->width = 0;
    return rc;
}

void column_map_release(struct column_map *map)
{
    buf_release(&map->row);
    arena_release(&map->arena);
    *map = (struct column_map){0};
}

int column_map_add_to_header(const struct column_map *map, struct table_header *header)
{
    bool has_own_key = map->key_count == 1 && map->options->recipe == RECIPE_NONE;
    const struct mapped_column **by_source = mem_array(map->width, sizeof(struct mapped_column *));
    int rc = by_source ? 0 : -ENOMEM;

    for (size_t i = 0; by_source && i < map->column_count; i++)
        by_source[map->columns[i].source] = &map->columns[i];
    for (size_t i = 0; i < map->width && rc >= 0; i++) {
        struct header_entry entry = {.name = map->names[i]};

        if (has_own_key && i == map->key_sources[0])
            entry.name = slice_is(entry.name, "HBASE_ROW_KEY") ? SLICE("row") : entry.name;
        else if (by_source[i])
            entry = (struct header_entry){by_source[i]->name.family, by_source[i]->name.qualifier};
        else
            continue;

        /* Such a column cannot be stored, and is an error only on a line that has a value in it. */
        if (entry.name.len <= KEY_MAX &&
            (!entry.family.len || family_name_check(entry.family) == 0))
            rc = table_header_add(header, entry);
    }
    free((void *)by_source);
    return MIN(rc, 0);
}

size_t column_map_family_count(const struct column_map *map, const struct schema *schema)
{
    size_t count = schema->family_count;

    for (size_t i = 0; i < map->column_count; i++) {
        struct slice family = map->columns[i].name.family;

        if (i == 0 || !slice_equal(family, map->columns[i - 1].name.family))
            count += schema_family_index(schema, family) < 0;
    }
    return count;
}

int column_map_make_key(struct column_map *map, const struct slice *values, struct slice *key)
{
    *key = (struct slice){0};
    if (map->key_count == 0)
        return 0;

    struct slice last = values[map->key_sources[map->key_count - 1]];
    size_t filled = 0;

    for (size_t i = 0; i < map->key_count; i++)
        filled += values[map->key_sources[i]].len;
    if (filled == 0)
        return fail(EINVAL,
                    "there is no key: the column '%.*s' is empty; choose another with --key, or "
                    "give --key-as sequence",
                    SLICE_ARG(map->names[map->key_sources[0]]));
    *key = last;
    if (map->key_count == 1 && map->options->recipe == RECIPE_NONE)
        return 0;

    char space[256];
    struct buf joined = BUF_IN(space);
    for (size_t i = 0; i + 1 < map->key_count; i++) {
        buf_add_slice(&joined, values[map->key_sources[i]]);
        buf_add_byte(&joined, ',');
    }

    /* In a key such as `sensor,time`, only the last column is the number to invert. */
    bool reshapes_last = map->options->recipe == RECIPE_DESCENDING;
    int rc = recipe_apply(&joined, reshapes_last ? RECIPE_DESCENDING : RECIPE_NONE, last);
    buf_clear(&map->row);
    if (rc == 0)
        rc = recipe_apply(&map->row, reshapes_last ? RECIPE_NONE : map->options->recipe,
                          buf_slice(&joined));
    *key = buf_slice(&map->row);
    buf_release(&joined);
    return rc;
}

static enum value_form form_of(const struct json_member *member)
{
    static const enum value_form forms[] = {
        [JSON_NULL] = FORM_JSON_NULL,     [JSON_STRING] = FORM_JSON_STRING,
        [JSON_BINARY] = FORM_JSON_BINARY, [JSON_LITERAL] = FORM_JSON,
        [JSON_NESTED] = FORM_JSON,
    };

    return member ? forms[member->kind] : FORM_TEXT;
}

static struct import_field make_field(const struct column_map *map,
                                      const struct mapped_column *column, struct slice value,
                                      const struct json_member *member)
{
    struct import_field field = column->name;

    field.form = form_of(member);
    if (value.data && !column->is_key_only && import_options_is_null(map->options, value)) {
        value = (struct slice){0};
        field.form = FORM_TEXT;
    } else if (member && field.type == TYPE_JSON) {
        value = member->spelled;
        field.form = FORM_JSON;
    }
    field.value = value;
    field.is_absent = !value.data;

    /* These values take no part in type inference. */
    if (field.type == TYPE_NONE ? column->is_key_only || field.is_type_given : field.is_absent)
        field.form = FORM_STORED;
    return field;
}

/* Returns whether any of the fields is present. */
static bool fill_fields(struct column_map *map, const struct slice *values,
                        const struct json_member *members, bool with_key,
                        struct import_record *record)
{
    bool any = false;

    record->count = 0;
    for (size_t i = 0; i < map->column_count; i++) {
        const struct mapped_column *column = &map->columns[i];

        if (column->is_key_only && !with_key)
            continue;

        struct import_field *field = &record->fields[record->count++];
        *field = make_field(map, column, values[column->source],
                            members ? &members[column->source] : NULL);
        any |= !field->is_absent;
    }
    return any;
}

int column_map_fill(struct column_map *map, const struct slice *values,
                    const struct json_member *members, struct import_record *record)
{
    record->fields = map->fields;
    record->version = VERSION_NEXT;
    if (map->version_source != NO_SOURCE &&
        !parse_count(values[map->version_source], &record->version))
        return fail(EINVAL, "HBASE_TS_KEY takes a whole number, not '%.*s'",
                    SLICE_ARG(values[map->version_source]));

    int rc = column_map_make_key(map, values, &record->row);
    if (rc < 0 || fill_fields(map, values, members, false, record) ||
        fill_fields(map, values, members, true, record))
        return rc;
    if (map->key_count)
        return fail(EINVAL, "the row '%.*s' would have no cells", SLICE_ARG(record->row));

    /* A row needs at least one cell to exist, and --key-as sequence must keep every line. */
    record->fields[0] = map->placeholder;
    record->count = 1;
    record->is_placeholder = true;
    return 0;
}
