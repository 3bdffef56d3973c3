/* From a descriptor to a schema. */
#include "engine/hbase/tables/translate.h"
#include "serve/admin/descriptor.h"

/*
 * A mount of this server, through HBase's gateway, keeps its own owner, mode and salt in these.
 * Here they are a client's attributes like any other, and must not become the table's.
 */
static bool is_a_mounts(struct slice key)
{
    return slice_starts_with(key, SLICE("rowfs."));
}

static void copy_strings(struct descriptor *owner, struct property **map,
                         Pb__NamedString *const *entries, size_t count)
{
    for (size_t i = 0; i < count; i++)
        property_set(owner, map, slice_str(entries[i]->name), slice_str(entries[i]->value));
}

static void copy_family(struct descriptor *owner, const Pb__FamilySchema *from)
{
    struct family_descriptor *family = descriptor_add_family(owner, pb_slice(from->name));

    if (!family)
        return;
    for (size_t i = 0; i < from->n_attributes; i++)
        property_set(owner, &family->attributes, pb_slice(from->attributes[i]->key),
                     pb_slice(from->attributes[i]->value));
    property_set(owner, &family->attributes, SLICE("NEW_VERSION_BEHAVIOR"), SLICE("true"));
    copy_strings(owner, &family->configuration, from->configuration, from->n_configuration);
}

static int translate(const char *name, const Pb__TableSchema *from, struct schema **schema)
{
    struct descriptor descriptor = {.name = slice_str(name)};
    int rc = 0;

    for (size_t i = 0; i < from->n_attributes; i++) {
        if (!is_a_mounts(pb_slice(from->attributes[i]->key)))
            property_set(&descriptor, &descriptor.attributes, pb_slice(from->attributes[i]->key),
                         pb_slice(from->attributes[i]->value));
    }
    for (size_t i = 0; i < from->n_configuration; i++) {
        if (!is_a_mounts(slice_str(from->configuration[i]->name)))
            copy_strings(&descriptor, &descriptor.attributes, &from->configuration[i], 1);
    }
    for (size_t i = 0; i < from->n_families; i++)
        copy_family(&descriptor, from->families[i]);
    rc = descriptor.failed ? -ENOMEM : schema_from_descriptor(&descriptor, schema);
    descriptor_release(&descriptor);
    return rc;
}

/* A setting that comes back as it was described keeps its exact value. */
static void apply_family(struct family *family, struct family wanted)
{
    struct family described = family_as_described(family);

    if (family->id && wanted.retention.ttl_ms == described.retention.ttl_ms) {
        wanted.retention.ttl_ms = family->retention.ttl_ms;
        if (wanted.retention.keep_deleted_ms == described.retention.keep_deleted_ms)
            wanted.retention.keep_deleted_ms = family->retention.keep_deleted_ms;
    }
    if (family->id && wanted.block_size == described.block_size)
        wanted.block_size = family->block_size;
    wanted.id = family->id;
    *family = wanted;
}

static int apply_families(struct schema *draft, const struct schema *wanted)
{
    for (size_t i = draft->family_count; i-- > 0;) {
        struct family old = draft->families[i];

        if (schema_family_index(wanted, slice_str(old.name)) < 0)
            schema_drop_family(draft, slice_str(old.name));
    }
    for (size_t i = 0; i < wanted->family_count; i++) {
        int index = schema_add_family(draft, slice_str(wanted->families[i].name));

        if (index < 0)
            return index;
        apply_family(&draft->families[index], wanted->families[i]);
    }
    return 0;
}

static int apply_attributes(struct schema *draft, const struct schema *wanted,
                            const Pb__TableSchema *descriptor)
{
    bool has_placeholder = descriptor->n_families > wanted->family_count && wanted->family_count;

    draft->tuning = wanted->tuning;
    draft->hbase_attribute_count = 0;

    int rc = schema_copy_hbase_attributes(draft, wanted);
    for (size_t i = 0; rc == 0 && i < descriptor->n_attributes; i++) {
        struct hbase_attribute attribute = {.key = pb_slice(descriptor->attributes[i]->key),
                                            .value = pb_slice(descriptor->attributes[i]->value)};

        if (is_a_mounts(attribute.key))
            rc = schema_put_hbase_attribute(draft, attribute);
    }
    if (rc < 0)
        return rc;
    return schema_set_attribute(draft, PLACEHOLDER_ATTRIBUTE,
                                has_placeholder ? SLICE("true") : SLICE(""));
}

/* HBase's own floors, unless the table turns them off. A size that the mount set may stay. */
static int check_sizes(const struct schema *draft, const struct schema *wanted)
{
    const struct hbase_attribute checks = {.key = SLICE("hbase.table.sanity.checks")};
    const struct tuning *old = &draft->tuning, *asked = &wanted->tuning;
    const char *key = NULL;

    if (asked->flush_size != old->flush_size && asked->flush_size != TUNING_INHERIT &&
        asked->flush_size < MIB)
        key = "MEMSTORE_FLUSHSIZE";
    if (asked->split_size != old->split_size && asked->split_size != TUNING_INHERIT &&
        asked->split_size < 2 * MIB)
        key = "MAX_FILESIZE";
    if (!key || slice_is_caseless(schema_hbase_value(wanted, &checks), "false"))
        return 0;
    return fail(
        EINVAL,
        "%s is too small; to allow it, set hbase.table.sanity.checks to false in the descriptor",
        key);
}

int descriptor_apply(struct schema *draft, const Pb__TableSchema *descriptor)
{
    struct schema *wanted = NULL;
    int rc = descriptor_check(descriptor);

    if (rc == 0)
        rc = translate(draft->name, descriptor, &wanted);
    if (rc == 0)
        rc = check_sizes(draft, wanted);
    if (rc == 0)
        rc = apply_families(draft, wanted);
    if (rc == 0)
        rc = apply_attributes(draft, wanted, descriptor);
    schema_unref(wanted);
    return rc;
}
