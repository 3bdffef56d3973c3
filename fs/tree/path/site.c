#include "fs/tree/path/site.h"

#include <inttypes.h>
#include <xxhash.h>

#include "fs/tree/caller.h"
#include "fs/tree/open/closing.h"
#include "fs/tree/path/long_names.h"

enum {
    DEPTH_MAX = 200
};

uint64_t child_ino(uint64_t parent_ino, enum node_kind kind, struct slice key)
{
    /* Some programs take it as signed, and some take 0 for a deleted entry. */
    return XXH3_64bits_withSeed(key.data, key.len, parent_ino + kind) >> 1 | 2;
}

static int keep(struct site *site, struct slice *key)
{
    char *copy = site->space + site->space_used;

    if (key->len > sizeof(site->space) - site->space_used)
        return arena_keep(&site->arena, key);
    slice_copy(copy, *key);
    site->space_used += key->len;
    key->data = copy;
    return 0;
}

static void step_special(struct site *site, const struct special *special, struct slice key)
{
    struct place *place = &site->place;

    if (!special) {
        place->arguments[site->argument_count++] = key;
        return;
    }
    memset(place->arguments, 0, sizeof(place->arguments));
    if (site->kind == NODE_SEGMENT) {
        place->in = IN_SEGMENT;
        place->arguments[0] = slice_str(place->special->name);
    }
    place->special = special;
    site->argument_count = 0;
}

static int step(struct site *site, enum node_kind kind, struct slice key,
                const struct special *special)
{
    struct place *place = &site->place;
    int rc = keep(site, &key);

    if (rc < 0)
        return rc;
    switch (kind) {
    case NODE_TABLE:
        memcpy(&site->at.table, key.data, sizeof(site->at.table));
        place->table = site->at.table;
        place->in = IN_TABLE;
        break;
    case NODE_ROW:
        place->row = site->at.row = key;
        place->in = place->view ? IN_VIEW_ROW : IN_ROW;
        break;
    case NODE_COLUMN:
        site->at.column = key;
        place->in = IN_COLUMN;
        break;
    case NODE_CELL:
        site->at.column = key;
        break;
    case NODE_VERSION:
    case NODE_SCRATCH:
        site->at.leaf = key;
        break;
    case NODE_VERSIONS:
        place->all_versions = true;
        break;
    default:
        step_special(site, special, key);
    }
    site->kind = kind;
    site->key = key;
    site->named_special = special;
    site->parent_ino = site->ino;
    site->ino = child_ino(site->ino, kind, key);
    site->depth++;
    return 0;
}

static void enter_view(struct site *site, struct view *view)
{
    view_unref(site->place.view);
    site->place.view = view;
    site->place.in = IN_VIEW;
}

static int step_to(struct site *site, const struct node *node)
{
    if (!node->parent)
        return 0;

    int rc = step_to(site, node->parent);
    if (rc == 0)
        rc = step(site, node->kind, node->key, node->special);
    if (rc == 0 && node->view)
        enter_view(site, view_ref(node->view));
    return rc;
}

static int locate(struct site *site, struct fs *fs, struct node *node)
{
    *site = (struct site){
        .fs = fs,
        .node = node,
        .changes = fs->changes,
        .ino = 1,
        .parent_ino = 1,
        .place = {.fs = fs, .store = fs->store, .in = IN_ROOT},
    };
    pthread_mutex_lock(&fs->lock);
    int rc = step_to(site, node);
    node_touch(fs, node);
    pthread_mutex_unlock(&fs->lock);

    if (rc == 0 && site->at.table)
        rc = store_schema(fs->store, site->at.table, &site->schema);
    return rc == -ENOENT ? site_gone(site) : rc;
}

/* The files that tell of a stall, and those that can mend it, must not wait for it. */
static bool special_sees_cells(const struct site *site)
{
    const struct special *special = site->place.special;

    if (special->channel)
        return true;
    return site->at.table && !special->quick && (special->command || (special->in & IN_VIEW));
}

int site_await_closes(const struct site *site)
{
    bool sees_cells = site->at.row.len || site->place.view ||
                      (site->kind == NODE_SPECIAL && special_sees_cells(site));

    return sees_cells ? closings_await(site->fs, &site->at) : 0;
}

int site_open(struct site *site, struct fs *fs, struct node *node)
{
    bool may_overtake = fs->closing_count > 0;
    int rc = locate(site, fs, node);

    if (rc < 0 || !may_overtake || (rc = site_await_closes(site)) < 0)
        return rc;

    /* Its schema, and its count of changes, are from before the wait. */
    site_close(site);
    return locate(site, fs, node);
}

void site_close(struct site *site)
{
    if (site->holds_node) {
        pthread_mutex_lock(&site->fs->lock);
        node_put(site->fs, site->node);
        pthread_mutex_unlock(&site->fs->lock);
    }
    view_unref(site->place.view);
    schema_unref(site->schema);
    arena_release(&site->arena);
}

void key_add_name(struct buf *out, enum node_kind kind, struct slice key)
{
    if (kind == NODE_ROW) {
        name_add_row(out, key);
    } else if (kind == NODE_CELL || kind == NODE_COLUMN) {
        struct column column = column_key_split(key);

        name_add_column(out, column.family, column.qualifier);
    } else if (kind == NODE_VERSION && key.len) {
        buf_printf(out, "%" PRId64, version_key_read(key));
    } else {
        buf_add_slice(out, kind == NODE_VERSION ? SLICE("latest") : key);
    }
}

/* Steps to `key`, if `name` is the one name that it has. */
static int step_named(struct site *site, enum node_kind kind, struct slice key, struct slice name)
{
    char space[NAME_BYTES_MAX + 1];
    struct buf proper = BUF_IN(space);

    key_add_name(&proper, kind, key);
    long_name_shorten(site->fs, &proper, 0);

    int rc = buf_status(&proper);
    if (rc == 0 && !slice_equal(buf_slice(&proper), name))
        rc = fail(name.len > NAME_BYTES_MAX ? ENAMETOOLONG : EINVAL,
                  "each key has one name in a path; use '%.*s'", (int)proper.len, proper.data);
    buf_release(&proper);
    return rc < 0 ? rc : step(site, kind, key, NULL);
}

static int descend_to_table(struct site *site, struct slice name)
{
    int rc = table_name_check(name);

    if (rc == 0)
        rc = store_find(site->fs->store, 0, name, &site->schema);
    if (rc < 0)
        return rc == -ENOENT ? absent() : rc;
    return step(site, NODE_TABLE, table_key(&site->schema->id), NULL);
}

static uint64_t table_to_read(const struct site *site)
{
    return site->place.view ? site->place.view->table : site->at.table;
}

static int descend_to_row(struct site *site, struct slice name)
{
    char space[NAME_BYTES_MAX];
    struct buf key = BUF_IN(space);
    int rc = fs_resolve_row(site->fs, table_to_read(site), name, &key);

    if (rc == 0)
        rc = step_named(site, NODE_ROW, buf_slice(&key), name);
    buf_release(&key);
    return rc;
}

static int descend_to_column(struct site *site, struct slice name)
{
    char space[2][NAME_BYTES_MAX];
    struct buf qualifier = BUF_IN(space[0]);
    struct buf key = BUF_IN(space[1]);
    struct slice family;
    int rc =
        fs_resolve_column(site->fs, table_to_read(site), site->at.row, name, &family, &qualifier);

    if (rc == 0)
        rc = family_name_check(family);
    if (rc == 0) {
        column_key_add(&key, family, buf_slice(&qualifier));
        rc = buf_status(&key);
    }
    if (rc == 0)
        rc = step_named(site, site_shows_versions(site) ? NODE_COLUMN : NODE_CELL, buf_slice(&key),
                        name);
    buf_release(&qualifier);
    buf_release(&key);
    return rc;
}

static int descend_to_scratch(struct site *site, struct slice name)
{
    if (special_is_reserved(name))
        return fail(EINVAL, "%.*s has a meaning elsewhere in the tree, and none here; see .help",
                    SLICE_ARG(name));
    if (name.len > NAME_BYTES_MAX)
        return fail(ENAMETOOLONG, "a name holds at most %d bytes", NAME_BYTES_MAX);
    return step(site, NODE_SCRATCH, name, NULL);
}

static int descend_in_row(struct site *site, struct slice name)
{
    bool is_bare = !memchr(name.data, ':', name.len);

    if (site->kind == NODE_ROW && (is_bare || name_is_scratch(name)))
        return descend_to_scratch(site, name);
    return descend_to_column(site, name);
}

static int descend_in_column(struct site *site, struct slice name)
{
    char key[VERSION_KEY_BYTES];
    int64_t version;

    if (slice_is(name, "latest"))
        return step(site, NODE_VERSION, SLICE(""), NULL);
    if (name_parse_version(name, &version))
        return step_named(site, NODE_VERSION, version_key_make(key, version), name);
    return descend_to_scratch(site, name);
}

/* With `special` NULL, the name is the next argument of the one that came before. */
static int descend_to_special(struct site *site, const struct special *special, struct slice name)
{
    const struct special *owner = special ? special : site->place.special;
    unsigned given = special ? 0 : site->argument_count + 1;
    enum node_kind kind = owner->extend ? NODE_VIEW : NODE_SPECIAL;
    struct view *view = NULL;

    if (given < owner->argument_count)
        return step(site, NODE_SEGMENT, name, special);

    int rc = step(site, kind, name, special);
    if (rc == 0 && owner->check)
        rc = owner->check(&site->place);
    if (rc < 0 || !owner->extend)
        return rc;
    rc = site_permit(site, R_OK);
    if (rc == 0)
        rc = owner->extend(&site->place, &view);
    if (rc >= 0)
        enter_view(site, view);
    return MIN(rc, 0);
}

int site_descend(struct site *site, struct slice name)
{
    bool is_segment = site->kind == NODE_SEGMENT;
    unsigned in = is_segment ? IN_SEGMENT : site->place.in;
    const struct special *special = special_find(name, in);

    if (!node_kind_is_directory(site->kind))
        return fail(ENOTDIR, "it is not a directory");
    if (site->depth >= DEPTH_MAX)
        return fail(ENAMETOOLONG, "a path has at most %d names", DEPTH_MAX);
    site->parent = site->node;
    site->node = NULL;

    if (special || is_segment)
        return descend_to_special(site, special, name);
    if (in == IN_ROOT)
        return descend_to_table(site, name);
    if (in == IN_COLUMN)
        return descend_in_column(site, name);
    if (slice_is(name, ".versions") && !site->place.all_versions)
        return step(site, NODE_VERSIONS, name, NULL);
    return in & (IN_TABLE | IN_VIEW) ? descend_to_row(site, name) : descend_in_row(site, name);
}

int site_bind(struct site *site)
{
    struct fs *fs = site->fs;
    struct view *replaced = NULL;

    pthread_mutex_lock(&fs->lock);
    struct node *node = node_get(fs, site->parent, site->kind, site->key);
    if (node) {
        node->special = site->named_special;
        if (site->kind == NODE_VIEW) {
            /* An age such as 5m means another time at each lookup. */
            replaced = node->view;
            node->view = view_ref(site->place.view);
        }
        node_touch(fs, node);
    }
    pthread_mutex_unlock(&fs->lock);

    view_unref(replaced);
    site->node = node;
    site->holds_node = node != NULL;
    return node ? 0 : -ENOMEM;
}

int site_permit(const struct site *site, int access)
{
    if ((access & W_OK) && site->kind != NODE_SPECIAL &&
        (site->place.view || site->kind == NODE_SEGMENT))
        return fail(EROFS, "a view is read-only; write through the table's own directory");
    return caller_permit(site->fs, site->schema, access);
}

static void add_path_below_table(const struct node *node, uint64_t *table, struct buf *out)
{
    if (node->kind == NODE_TABLE) {
        memcpy(table, node->key.data, sizeof(*table));
    } else if (node->parent) {
        add_path_below_table(node->parent, table, out);
        buf_add_byte(out, '/');

        size_t start = out->len;
        key_add_name(out, node->kind, node->key);
        name_shorten(out, start);
    }
}

void node_add_path(struct fs *fs, struct node *node, struct buf *out)
{
    const struct schema *schema = NULL;
    struct buf rest = {0};
    uint64_t table = 0;

    pthread_mutex_lock(&fs->lock);
    add_path_below_table(node, &table, &rest);
    pthread_mutex_unlock(&fs->lock);

    if (table)
        buf_printf(out, "/%s", store_schema(fs->store, table, &schema) == 0 ? schema->name : "?");
    buf_add_slice(out, buf_slice(&rest));
    schema_unref(schema);
    buf_release(&rest);
}
