/*
 * Without versions, a line is one entry in the sorter, under its row key. With them each cell is
 * one, under its row, family, qualifier and inverted version, since a row may then be of any size.
 *
 *   entry    varint line, [string row, varint version, varint deadline], varint names, field...
 *   names    0 if the fields have the names of the first entry's, else how many fields there are
 *   field    [string family, string qualifier], varint tag, the value
 *   tag      the form, plus FORM_COUNT times (0 if absent, or else 1 + length)
 */
#include "engine/transfer/import/write/staging.h"

#include "engine/base/coding.h"
#include "engine/base/sort/sorter.h"
#include "engine/model/value/order.h"

#define SORT_MEMORY (64 * MIB)

struct staging {
    struct sorter *sorter;
    bool is_versioned;
    struct import_field *usual; /* the first entry's names */
    size_t usual_count;
    struct arena arena;

    /* The entry being built or read. */
    struct buf key;
    struct buf entry;

    /* The sorter is one entry ahead, which is how a repeat is noticed. */
    struct slice next_key, next_entry;
    bool has_next;
    struct repeated_keys repeats;

    struct decoder fields;
    size_t field_at, field_count;
    bool has_usual_names;
    struct staged_cell current;
};

int staging_open(const char *spill_directory, struct staging **opened)
{
    struct staging *staging = mem_zalloc(sizeof(*staging));

    if (!staging)
        return -ENOMEM;

    int rc = sorter_open(&(struct sorter_options){spill_directory, SORT_MEMORY}, &staging->sorter);
    if (rc < 0)
        free(staging);
    else
        *opened = staging;
    return rc;
}

void staging_close(struct staging *staging)
{
    if (!staging)
        return;
    sorter_close(staging->sorter);
    arena_release(&staging->arena);
    buf_release(&staging->key);
    buf_release(&staging->entry);
    free(staging);
}

static int remember_names(struct staging *staging, const struct import_field *fields, size_t count)
{
    staging->usual = arena_alloc(&staging->arena, count * sizeof(*fields));
    if (!staging->usual)
        return -ENOMEM;
    for (size_t i = 0; i < count; i++) {
        staging->usual[i] =
            (struct import_field){fields[i].family, fields[i].qualifier, fields[i].name_id};
        if (arena_keep(&staging->arena, &staging->usual[i].family) < 0 ||
            arena_keep(&staging->arena, &staging->usual[i].qualifier) < 0)
            return -ENOMEM;
    }
    staging->usual_count = count;
    return 0;
}

static int add_entry(struct staging *staging, struct slice key, const struct import_record *record,
                     const struct import_field *fields, size_t count)
{
    struct buf *entry = &staging->entry;

    if (!staging->usual && remember_names(staging, fields, count) < 0)
        return -ENOMEM;
    bool is_usual = count == staging->usual_count;
    for (size_t i = 0; i < count && is_usual; i++)
        is_usual = field_compare(&fields[i], &staging->usual[i]) == 0;

    buf_clear(entry);
    buf_add_varint(entry, record->line);
    if (staging->is_versioned) {
        buf_add_string(entry, record->row);
        buf_add_varint(entry, (uint64_t)record->version);
        buf_add_varint(entry, (uint64_t)record->deadline_ms);
    }
    buf_add_varint(entry, is_usual ? 0 : count);
    for (size_t i = 0; i < count; i++) {
        if (!is_usual) {
            buf_add_string(entry, fields[i].family);
            buf_add_string(entry, fields[i].qualifier);
        }
        buf_add_varint(entry, fields[i].form +
                                  FORM_COUNT * (fields[i].is_absent ? 0 : 1 + fields[i].value.len));
        buf_add_slice(entry, fields[i].value);
    }
    return entry->failed ? buf_status(entry) : sorter_add(staging->sorter, key, buf_slice(entry));
}

static int add_version(struct staging *staging, const struct import_record *record,
                       const struct import_field *field)
{
    uint64_t newest_first = htobe64(~(uint64_t)record->version);
    struct buf *key = &staging->key;

    buf_clear(key);
    order_encode_bytes(key, record->row);
    order_encode_bytes(key, field->family);
    order_encode_bytes(key, field->qualifier);
    buf_add(key, &newest_first, sizeof(newest_first));
    return key->failed ? buf_status(key) : add_entry(staging, buf_slice(key), record, field, 1);
}

int staging_add(struct staging *staging, const struct import_record *record)
{
    int rc = 0;

    staging->is_versioned = record->version != VERSION_NEXT;
    if (!staging->is_versioned)
        return add_entry(staging, record->row, record, record->fields, record->count);
    for (size_t i = 0; i < record->count && rc == 0; i++) {
        if (!record->fields[i].is_absent)
            rc = add_version(staging, record, &record->fields[i]);
    }
    return rc;
}

bool staging_is_versioned(const struct staging *staging)
{
    return staging->is_versioned;
}

static int read_ahead(struct staging *staging)
{
    int rc = sorter_next(staging->sorter, &staging->next_key, &staging->next_entry);

    staging->has_next = rc > 0;
    return MIN(rc, 0);
}

int staging_rewind(struct staging *staging)
{
    int rc = sorter_finish(staging->sorter);

    buf_clear(&staging->key);
    staging->field_at = staging->field_count = 0;
    staging->repeats = (struct repeated_keys){0};
    return rc < 0 ? rc : read_ahead(staging);
}

static uint64_t line_of(struct slice entry)
{
    return decode_varint(&(struct decoder){entry});
}

static void add_repeat(struct repeated_keys *repeats, uint64_t earlier, uint64_t later)
{
    size_t at = MIN(repeats->count, REPEATS_LISTED);

    if (repeats->count++ == 0) {
        repeats->earlier_line = earlier;
        repeats->later_line = later;
    }
    for (; at > 0 && repeats->lines[at - 1] > earlier; at--) {
        if (at < REPEATS_LISTED)
            repeats->lines[at] = repeats->lines[at - 1];
    }
    if (at < REPEATS_LISTED)
        repeats->lines[at] = earlier;
}

/* Notes how much of its key the next entry shares with the one before. */
static void find_boundaries(struct staging *staging)
{
    struct slice key = staging->next_key;
    size_t shared = staging->is_versioned ? slice_common_prefix(buf_slice(&staging->key), key) : 0;

    staging->current.starts_row = !staging->is_versioned || shared < order_encoded_length(key);
    staging->current.starts_column = !staging->is_versioned || shared < key.len - sizeof(uint64_t);
}

static int take_entry(struct staging *staging)
{
    find_boundaries(staging);
    int rc = buf_set(&staging->key, staging->next_key);

    while (rc == 0) {
        rc = buf_set(&staging->entry, staging->next_entry);
        if (rc == 0)
            rc = read_ahead(staging);
        if (rc < 0 || !staging->has_next ||
            !slice_equal(staging->next_key, buf_slice(&staging->key)))
            break;
        add_repeat(&staging->repeats, line_of(buf_slice(&staging->entry)),
                   line_of(staging->next_entry));
    }
    if (rc < 0)
        return rc;

    struct decoder *in = &staging->fields;
    *in = (struct decoder){buf_slice(&staging->entry)};
    decode_varint(in);
    staging->current.row = staging->is_versioned ? decode_string(in) : buf_slice(&staging->key);
    staging->current.version = staging->is_versioned ? (int64_t)decode_varint(in) : VERSION_NEXT;
    staging->current.deadline_ms = staging->is_versioned ? (int64_t)decode_varint(in) : NO_DEADLINE;

    uint64_t named = decode_varint(in);
    staging->has_usual_names = named == 0;
    staging->field_count = named ? named : staging->usual_count;
    staging->field_at = 0;
    return 0;
}

int staging_next(struct staging *staging, struct staged_cell *cell)
{
    struct decoder *in = &staging->fields;

    if (staging->field_at == staging->field_count) {
        int rc = staging->has_next ? take_entry(staging) : 0;

        if (rc < 0 || staging->field_at == staging->field_count)
            return rc;
    }

    *cell = staging->current;
    staging->current.starts_row = false;
    if (staging->has_usual_names) {
        cell->field = staging->usual[staging->field_at];
    } else {
        cell->field.family = decode_string(in);
        cell->field.qualifier = decode_string(in);
    }
    staging->field_at++;

    uint64_t tag = decode_varint(in), size = tag / FORM_COUNT;
    cell->field.form = tag % FORM_COUNT;
    cell->field.is_absent = size == 0;
    cell->field.value = decode_bytes(in, size ? size - 1 : 0);
    return in->failed ? fail(EIO, "the import's temporary file is damaged") : 1;
}

struct repeated_keys staging_repeats(const struct staging *staging)
{
    return staging->repeats;
}
