/*
 * What a table is: its name, owner, families and tuning, and their key=value form.
 *
 * A schema that a store hands out is shared and never changes. To alter a table, the store passes
 * a private draft to the caller's function; see store_alter().
 */
#pragma once

#include <sys/types.h>

#include "engine/base/arena.h"
#include "engine/base/ref.h"
#include "engine/model/cell.h"
#include "engine/model/history_window.h"
#include "engine/model/settings.h"
#include "engine/model/type.h"

enum {
    TABLE_NAME_MAX = 255,
    FAMILY_NAME_MAX = 127,
    FAMILIES_MAX = 64,
    SALT_MAX = 256,
    DECLARATIONS_MAX = 10000,
    DECLARED_QUALIFIER_MAX = 1024,
    HBASE_ATTRIBUTES_MAX = 10000,
};

enum compression {
    COMPRESSION_NONE,
    COMPRESSION_SNAPPY,
    COMPRESSION_ZSTD,
};

enum bloom_kind {
    BLOOM_NONE,
    BLOOM_ROW,
    BLOOM_ROWCOL,
};

/* Which versions of a column stay visible. */
struct retention {
    int64_t versions;
    int64_t min_versions; /* this many outlive the ttl */
    int64_t ttl_ms;       /* or FOREVER */
    int64_t keep_deleted_ms;
};

struct family {
    char name[FAMILY_NAME_MAX + 1];
    uint64_t id; /* the back end's own; 0 in a family that a draft has just gained */
    struct retention retention;
    int64_t compression; /* enum compression */
    int64_t bloom;       /* enum bloom_kind */
    int64_t block_size;
    int64_t in_memory;
};

/* The type of one column, or of those in a family that have none of their own. */
struct declaration {
    struct slice family;
    struct slice qualifier;
    bool is_for_family;
    enum type type;
};

/* Something that HBase keeps with a table and rowfs has no setting for, such as a block encoding.
 */
struct hbase_attribute {
    struct slice family;   /* empty for the table's own */
    bool is_configuration; /* a family has a second map, which overrides hbase-site.xml */
    struct slice key;
    struct slice value;
};

struct schema {
    refcount refs;
    uint64_t id; /* never 0 and never reused; kept by rename, truncate and restore */
    char name[TABLE_NAME_MAX + 1];
    int64_t created_ms;
    int64_t restored_ms; /* when a snapshot last replaced its cells, or 0 */
    mode_t mode;         /* permission bits */
    uid_t uid;
    gid_t gid;

    /*
     * A table may belong to another: it is then named within its parent, listed only under it, and
     * dropped with it. A snapshot is such a table, read-only and with its clock stopped at
     * `created_ms`. The other kind holds a layer's private data, such as an index.
     */
    uint64_t parent;
    bool is_snapshot;

    struct history_window history;
    int64_t keep_changes_ms; /* 0 is off */
    int64_t keep_changes_size;
    int64_t auto_families;
    int64_t salt; /* fixed at creation */
    char *splits; /* as given at creation, or NULL */
    struct tuning tuning;

    /* key=value lines that layers keep with the table; see schema_attribute(). */
    char *attributes;

    char *header; /* the text of table_header.h, or NULL */

    /* On a cluster, a line for each family that `families` cannot hold; or NULL. */
    char *unnamed_families;

    size_t family_count;
    struct family *families; /* in byte order of their names */

    struct declaration *declarations; /* in the order of a scan, a family's own first */
    size_t declaration_count;
    size_t declaration_capacity;

    /* A cluster acts on them. The embedded engine only keeps them, for a copy back. */
    struct hbase_attribute *hbase_attributes;
    size_t hbase_attribute_count;
    size_t hbase_attribute_capacity;

    struct arena names; /* of the declarations and those attributes */
};

/* Whether it is a snapshot that a user took, rather than one that history= keeps. */
static inline bool schema_is_named_snapshot(const struct schema *schema)
{
    return schema->is_snapshot && !schema->history.until_ms;
}

/* A draft with no families, owned by this process's user. NULL if memory ran out. */
struct schema *schema_new(void);
struct schema *schema_clone(const struct schema *schema);
const struct schema *schema_ref(const struct schema *schema);
void schema_unref(const struct schema *schema); /* NULL is fine */

/* HBase's rules for names. EINVAL says which rule was broken. */
int table_name_check(struct slice name);
int family_name_check(struct slice name);

int schema_set_name(struct schema *draft, struct slice name);

/* The family's index in `families`, or -1. */
int schema_family_index(const struct schema *schema, struct slice name);

/* Whether a write to this family would be accepted, counting auto_families; EINVAL if not. */
int schema_admits_family(const struct schema *schema, struct slice name);

/* Finds the family, or adds it with the defaults. Returns its index. */
int schema_add_family(struct schema *draft, struct slice name);
int schema_drop_family(struct schema *draft, struct slice name);

/* Declared types. */

#define TYPE_KEY_PREFIX SLICE("type/")

enum type schema_find_type(const struct schema *schema, struct slice family,
                           struct slice qualifier);

/* The column's own type, or else its family's, or else TYPE_NONE. */
static inline enum type schema_type(const struct schema *schema, struct slice family,
                                    struct slice qualifier)
{
    return schema->declaration_count ? schema_find_type(schema, family, qualifier) : TYPE_NONE;
}

/* The type of the declaration with the same column or family as `name`, or TYPE_NONE. */
enum type schema_declared_type(const struct schema *schema, const struct declaration *name);

/* Copies the names, and adds the family if it is new. TYPE_NONE removes the declaration. */
int schema_declare(struct schema *draft, const struct declaration *declaration);

/* The same, from what follows `type/` in a key, and the type's name. */
int schema_set_type(struct schema *draft, struct slice column, struct slice type);

int schema_copy_types(struct schema *draft, const struct schema *from); /* into one with none */
void schema_drop_types(struct schema *draft, struct slice family);
bool schema_types_differ(const struct schema *a, const struct schema *b, struct slice family);

/* Adds type/COLUMN=TYPE; the second adds a line for each. */
void declaration_format(const struct declaration *declaration, struct buf *out);
void schema_format_types(const struct schema *schema, struct buf *out);

/* HBase's attributes. A value is empty if unset, and setting it to nothing removes it. */

struct slice schema_hbase_value(const struct schema *schema, const struct hbase_attribute *wanted);
int schema_put_hbase_attribute(struct schema *draft, struct hbase_attribute added); /* copies it */

/* Their keys in text are hbase/KEY, FAMILY:hbase/KEY and FAMILY:hbase-conf/KEY. */
bool is_hbase_attribute_key(struct slice key);
int schema_set_hbase_attribute(struct schema *draft, struct slice key, struct slice value);
void schema_format_hbase_attributes(const struct schema *schema, struct buf *out);

int schema_copy_hbase_attributes(struct schema *draft, const struct schema *from);
void schema_drop_hbase_attributes(struct schema *draft, struct slice family);

/* Set while HBase's clients have disabled the table. A restore leaves it as it is. */
#define DISABLED_ATTRIBUTE "hbase_disabled"

/* An attribute's value, empty if unset. Setting one to nothing removes it. */
struct slice schema_attribute(const struct schema *schema, const char *key);
int schema_set_attribute(struct schema *draft, const char *key, struct slice value);

/*
 * Sets one key: `KEY` of the table, or `FAMILY:KEY` or `type/COLUMN`, which add the family if it is
 * new. EINVAL names the key and what it accepts. `salt` and `splits` can change only while `id` is
 * 0.
 */
int schema_set(struct schema *draft, struct slice key, struct slice value);

/* Applies key=value lines, ignoring blank ones and # comments. On failure, discard the draft. */
int schema_apply(struct schema *draft, struct slice lines);

/* The rules that span keys, such as min_versions <= versions. Every store checks them. */
int schema_check(const struct schema *schema);

/* A line per key. Inherited tuning is shown from `inherited`, or left out if that is NULL. */
void schema_format(const struct schema *schema, const struct tuning *inherited, struct buf *out);

/* A list that owns a reference to each schema. Zeroed is empty. */
struct schema_list {
    const struct schema **items;
    size_t count;
    size_t capacity;
};

int schema_list_add(struct schema_list *list, const struct schema *schema);
void schema_list_release(struct schema_list *list);
