#include "engine/sql/relation.h"

#include "engine/model/attachments.h"
#include "engine/query/aggregate/result_columns.h"
#include "engine/sql/read/version_rows.h"
#include "engine/sql/statement.h"

/* Binary search: sets `*at` to where the column is among the fields, or would be inserted. */
static bool locate(const struct relation *relation, struct slice family, struct slice qualifier,
                   size_t *at)
{
    size_t end = relation->field_count;

    for (*at = 0; *at < end;) {
        size_t middle = *at + (end - *at) / 2;
        const struct column_name *name = relation->fields[middle]->name;
        int order = slice_compare(name->family, family);

        order = order ? order : slice_compare(name->qualifier, qualifier);
        if (order == 0) {
            *at = middle;
            return true;
        }
        if (order < 0)
            *at = middle + 1;
        else
            end = middle;
    }
    return false;
}

static int insert_field(struct relation *relation, size_t at, struct column_name *name)
{
    struct sql_field *field = arena_alloc(&relation->statement->arena, sizeof(*field));

    if (!field)
        return -ENOMEM;
    *field = (struct sql_field){name, schema_type(relation->schema, name->family, name->qualifier)};
    return array_insert(relation->fields, relation->field_count, relation->field_capacity, at,
                        field);
}

static int add_version_fields(struct relation *relation)
{
    relation->path.query.max_versions = ALL_VERSIONS;
    relation->is_preread = true;
    for (size_t i = 0; i < VERSION_FIELD_COUNT; i++) {
        const struct version_field *field = &version_fields[i];
        struct column_name *name = arena_alloc(&relation->statement->arena, sizeof(*name));

        if (!name)
            return -ENOMEM;
        *name = (struct column_name){VERSION_FIELD_FAMILY, slice_str(field->qualifier), field->name,
                                     field->name, .is_bare = true};
        if (insert_field(relation, i, name) < 0)
            return -ENOMEM;
        relation->fields[i]->type = field->type;
        relation->fields[i]->presence = PRESENCE_FOUND;
    }
    return 0;
}

static int resolve_path(struct relation *relation, struct slice segments)
{
    struct statement *statement = relation->statement;
    const struct view_resolver *paths = &statement->scope->paths;

    if (!paths->resolve)
        return fail(ENOENT, "no such table: %.300s", relation->name);
    if (relation == statement->target)
        return fail(EROFS, "%.300s is a view, which can only be read; change %s and use WHERE",
                    relation->name, relation->table->name);

    int rc = relation_permit_read(relation);
    if (rc == 0)
        rc = paths->resolve(paths->arg, relation->table->id, segments, &relation->path);
    if (rc < 0)
        return fail_within(rc, "%.300s", relation->name);
    relation->view = &relation->path.query;
    rc = store_schema(statement->store, relation->view->table, &relation->schema);
    return rc == 0 && relation_is_of_versions(relation) ? add_version_fields(relation) : rc;
}

static int find_schema(struct relation *relation)
{
    struct statement *statement = relation->statement;

    if (statement->scope->viewed_table != relation->table->id) {
        relation->schema = schema_ref(relation->table);
        return 0;
    }
    relation->view = &statement->scope->view;
    if (relation == statement->target)
        return fail(EROFS,
                    "here %s means a view, which can only be read; to change the table, name the "
                    "mount and use WHERE",
                    relation->name);
    return store_schema(statement->store, relation->view->table, &relation->schema);
}

int relation_find_table(struct store *store, const char *name, const struct schema **schema)
{
    struct schema_list tables = {0};
    const struct schema *match = NULL;
    size_t matches = 0;
    int rc = store_find(store, 0, slice_str(name), schema);

    if (rc != -ENOENT && rc != -EINVAL)
        return rc;
    rc = store_tables(store, 0, &tables);
    for (size_t i = 0; rc == 0 && i < tables.count; i++) {
        if (strcasecmp(tables.items[i]->name, name) == 0 && matches++ == 0)
            match = tables.items[i];
    }
    if (rc == 0 && matches == 1)
        *schema = schema_ref(match);
    else if (rc == 0)
        rc = fail(ENOENT, "no such table: %.300s", name);
    schema_list_release(&tables);
    return rc;
}

/* SQLite would take two tables whose names differ only in case for the same one. */
static int refuse_case_clash(struct statement *statement, const char *name)
{
    const struct tokens *tokens = &statement->outline.tokens;
    struct buf other = {0};
    int rc = 0;

    for (size_t i = 0; i < tokens->count && rc == 0; i++) {
        const struct schema *twin;

        if (!(token_is_name(&tokens->items[i]) || tokens->items[i].may_be_table) ||
            token_unquote(&tokens->items[i], &other) < 0 || !buf_cstr(&other) ||
            strcasecmp(other.data, name) != 0 || strcmp(other.data, name) == 0)
            continue;
        if (strchr(name, '/')) {
            if (tokens->items[i].may_be_table)
                rc = fail(EINVAL,
                          "SQL cannot tell the paths %.300s and %.300s apart; write a letter of "
                          "one as %%HH",
                          name, other.data);
        } else if (store_find(statement->store, 0, buf_slice(&other), &twin) == 0) {
            rc = fail(EINVAL, "SQL cannot tell the tables %s and %s apart; rename one with mv",
                      name, twin->name);
            schema_unref(twin);
        }
    }
    buf_release(&other);
    return rc;
}

/* Adds a field for each column in the statement's text that can belong to this table. */
static int add_named_fields(struct relation *relation)
{
    struct statement *statement = relation->statement;
    const struct schema *schema = relation->schema;
    int rc = 0;

    for (size_t i = 0; i < statement->names.count && rc == 0; i++) {
        struct column_name *name = statement->names.items[i];
        size_t at;

        /* Only a write can create a family. Anywhere else, an unknown one is a misspelling. */
        if (name->is_assigned && relation == statement->target)
            rc = schema_admits_family(schema, name->family);
        else if (!name->is_in_text || schema_family_index(schema, name->family) < 0)
            continue;
        locate(relation, name->family, name->qualifier, &at);
        if (rc >= 0)
            rc = insert_field(relation, at, name);
    }
    return rc;
}

int relation_add(struct statement *statement, const char *name)
{
    const struct outline *outline = &statement->outline;
    const struct schema *table = NULL;

    if (statement->relation_count == RELATIONS_MAX)
        return fail(E2BIG, "a statement can use at most %d tables", RELATIONS_MAX);

    struct slice segments = slice_str(name);
    struct slice first;
    bool is_path = slice_cut(&segments, '/', &first);
    const char *table_name = arena_string(&statement->arena, first);
    const char *path = is_path ? arena_string(&statement->arena, slice_str(name)) : table_name;
    if (!table_name || !path)
        return -ENOMEM;

    int rc = relation_find_table(statement->store, table_name, &table);
    if (rc < 0)
        return rc;

    struct relation *relation = &statement->relations[statement->relation_count++];
    *relation = (struct relation){statement, table, is_path ? path : table->name};
    if (outline_writes(outline) && strcasecmp(outline->target.data, name) == 0)
        statement->target = relation;
    rc = is_path ? resolve_path(relation, segments) : find_schema(relation);
    if (rc == 0 && !relation_is_of_versions(relation))
        rc = add_named_fields(relation);
    if (rc == 0 && relation != statement->target)
        rc = relation_permit_read(relation);
    else if (rc == 0 && !token_at_is(&outline->tokens, 0, "explain"))
        rc = session_permit(statement->scope->session, table->id, W_OK);
    return rc < 0 ? rc : refuse_case_clash(statement, relation->name);
}

void relation_release(struct relation *relation)
{
    schema_unref(relation->table);
    schema_unref(relation->schema);
    free(relation->fields);
    if (relation->known)
        table_header_release(relation->known);
    if (relation->path.owner)
        relation->statement->scope->paths.release(relation->path.owner);
}

int relation_permit_read(struct relation *relation)
{
    int rc = relation->may_read
                 ? 0
                 : session_permit(relation->statement->scope->session, relation->table->id, R_OK);

    relation->may_read = rc == 0;
    return rc;
}

struct query relation_query(const struct relation *relation)
{
    struct query query = relation->view ? *relation->view : (struct query){relation->schema->id};

    query.read_view = relation->statement->read_view;
    return query;
}

struct sql_field *relation_find(const struct relation *relation, const struct column_name *name)
{
    size_t at;

    return locate(relation, name->family, name->qualifier, &at) ? relation->fields[at] : NULL;
}

int relation_find_bare(struct relation *relation, struct slice name,
                       const struct header_entry **entry)
{
    int rc = 0;

    *entry = NULL;
    if (!relation->schema || relation_is_of_versions(relation) ||
        !(relation->may_read || relation == relation->statement->target))
        return 0;
    if (!relation->known) {
        relation->known = arena_zalloc(&relation->statement->arena, sizeof(*relation->known));
        rc = relation->known ? known_columns_of(relation->known, relation->schema) : -ENOMEM;
    }
    if (rc == 0)
        *entry = bare_name_find(relation->known, relation->schema, name);
    return rc;
}

int relation_add_field(struct relation *relation, struct column_name *name)
{
    size_t at;

    return locate(relation, name->family, name->qualifier, &at) ? 0
                                                                : insert_field(relation, at, name);
}

int relation_note(struct relation *relation, struct slice family, struct slice qualifier)
{
    size_t at;

    if (!locate(relation, family, qualifier, &at)) {
        struct column_name *name;
        int rc = names_add(&relation->statement->names, family, qualifier, &name);

        if (rc < 0 || (rc = insert_field(relation, at, name)) < 0)
            return rc;
    }

    bool is_new = relation->fields[at]->presence != PRESENCE_FOUND;
    relation->fields[at]->presence = PRESENCE_FOUND;
    return is_new;
}

int relation_keep_known(struct relation *relation)
{
    struct table_header known = {0};
    int rc = relation_is_of_versions(relation) ? 0 : known_columns_of(&known, relation->schema);

    for (size_t i = 0; i < known.count && rc == 0; i++) {
        const struct header_entry *entry = &known.entries[i];
        struct column_name *name;

        /* The key has no family, and a header can outlive one. */
        if (schema_family_index(relation->schema, entry->family) < 0 ||
            !relation_shows(relation, &(struct column_name){entry->family, entry->name}))
            continue;
        rc = names_add(&relation->statement->names, entry->family, entry->name, &name);
        if (rc == 0 && (rc = relation_add_field(relation, name)) == 0)
            relation_find(relation, name)->is_kept = true;
    }
    table_header_release(&known);
    return rc;
}

int relation_probe(struct relation *relation, struct sql_field *field)
{
    struct query query = relation_query(relation);
    struct column column = {field->name->family, field->name->qualifier};
    struct cursor *cursor = NULL;
    struct cell cell;

    if (field->presence != PRESENCE_UNKNOWN)
        return 0;
    if (!relation_is_fixed(relation) && relation_shows(relation, field->name)) {
        query.columns = &column;
        query.column_count = query.expected_rows = 1;
    }
    query.sizes_only = true;

    int rc = relation_permit_read(relation);
    if (rc == 0 && relation_shows(relation, field->name))
        rc = query_open(relation->statement->store, &query, &cursor);
    while (rc == 0 && cursor && (rc = cursor_next(cursor, &cell)) > 0)
        rc = columns_include(&column, 1, cell.family, cell.qualifier);
    if (rc >= 0)
        field->presence = rc ? PRESENCE_FOUND : PRESENCE_ABSENT;
    cursor_close(cursor);
    return MIN(rc, 0);
}

int relation_preread(struct relation *relation)
{
    struct store *store = relation->statement->store;
    struct query query = relation_query(relation);
    struct spill columns = {spill_directory(store)};
    struct spill_reader reader = {&columns};
    struct slice family;
    struct slice qualifier;

    if (relation->is_preread)
        return 0;

    int rc = relation_permit_read(relation);
    if (rc == 0)
        rc = query_result_columns(store, &query, &columns);
    spill_reader_restart(&reader);
    while (rc >= 0 && (rc = spill_reader_next(&reader, &family, &qualifier)) > 0)
        rc = relation_note(relation, family, qualifier);
    spill_reader_release(&reader);
    spill_release(&columns);
    relation->is_preread = rc == 0;
    return rc;
}

bool relation_is_indexed(const struct relation *relation, const struct column_name *name)
{
    struct slice list = attachments_of(relation->schema, ATTACHED_INDEX);
    struct attached_column column;
    struct slice item;

    /* An index covers only the current versions. */
    if (relation->view &&
        (relation->schema->is_snapshot || !version_range_is_all(&relation->view->versions)))
        return false;
    while (attachments_next(&list, &item)) {
        attached_column_decode(&column, item);
        if (slice_equal(column.family, name->family) &&
            slice_equal(column.qualifier, name->qualifier))
            return true;
    }
    return false;
}
