#include "engine/transfer/import/types/profile.h"

#include "engine/model/schema.h"

enum {
    LIST_BYTES_MAX = 200 /* of the columns in one note */
};

void profile_release(struct input_profile *profile)
{
    free(profile->columns);
    arena_release(&profile->arena);
    *profile = (struct input_profile){profile->options};
}

/* Leaves `next` where the column is, or would go. */
static bool seek(struct input_profile *profile, const struct import_field *name)
{
    size_t low = 0, high = profile->count;
    size_t probe = profile->next < high ? profile->next : 0;

    for (; low < high; probe = low + (high - low) / 2) {
        int order = field_compare(&profile->columns[probe]->name, name);

        if (order == 0) {
            profile->next = probe;
            return true;
        }
        if (order < 0)
            low = probe + 1;
        else
            high = probe;
    }
    profile->next = low;
    return false;
}

struct column_profile *profile_find(struct input_profile *profile, const struct import_field *name)
{
    return seek(profile, name) ? profile->columns[profile->next++] : NULL;
}

static struct column_profile *insert(struct input_profile *profile, const struct import_field *name)
{
    struct column_profile *column = arena_alloc(&profile->arena, sizeof(*column));

    if (!column)
        return NULL;
    *column = (struct column_profile){{name->family, name->qualifier, name->name_id}};
    if (arena_keep(&profile->arena, &column->name.family) < 0 ||
        arena_keep(&profile->arena, &column->name.qualifier) < 0 ||
        array_insert(profile->columns, profile->count, profile->capacity, profile->next, column) <
            0)
        return NULL;
    return profile->columns[profile->next++];
}

static int add_field(struct input_profile *profile, const struct import_field *field, uint64_t line)
{
    const struct import_options *options = profile->options;
    struct column_profile *column = profile_find(profile, field);

    if (!column && (profile->undeclared_count == DECLARATIONS_MAX ||
                    field->qualifier.len > DECLARED_QUALIFIER_MAX))
        return !options->infers_types
                   ? 0
                   : fail(EINVAL,
                          "--infer-types takes at most %d columns, with names of up to %d bytes; "
                          "type/FAMILY=TYPE in .schema covers a whole family",
                          DECLARATIONS_MAX, DECLARED_QUALIFIER_MAX);
    profile->undeclared_count += !column;
    if (!column && !(column = insert(profile, field)))
        return -ENOMEM;
    hint_add(&column->hint, field->value);
    if (options->infers_types)
        inference_add(&column->inference, field, line, options->numerals);
    return 0;
}

static int add_declared_real(struct input_profile *profile, const struct import_field *field)
{
    struct column_profile *column = profile_find(profile, field);

    if (!column && profile->count - profile->undeclared_count == DECLARATIONS_MAX)
        return 0;
    if (!column && !(column = insert(profile, field)))
        return -ENOMEM;
    column->is_declared = true;
    inference_add_stored(&column->inference, field->value, (struct numeral_style){0});
    return 0;
}

int profile_add(struct input_profile *profile, const struct import_record *record)
{
    int rc = 0;

    for (size_t i = 0; i < record->count && rc == 0; i++) {
        const struct import_field *field = &record->fields[i];

        if (field->form != FORM_STORED)
            rc = add_field(profile, field, record->line);
        else if (profile->options->infers_types && field->type == TYPE_REAL &&
                 !field->is_type_given && !field->is_absent)
            rc = add_declared_real(profile, field);
    }
    return rc;
}

/* Reporting. Columns with the same message share one note. */

typedef void column_describer(const struct column_profile *column, const struct input_files *files,
                              struct buf *out);

static void describe_type(const struct column_profile *column, const struct input_files *files,
                          struct buf *out)
{
    enum type type = inference_type(&column->inference);

    if (column->inference.kinds && type == TYPE_NONE) {
        buf_add_str(out, "left undeclared, since no one type takes all the values");
    } else if (type != TYPE_NONE) {
        buf_printf(out, "inferred as %s", type_name(type));
        inference_add_reason(&column->inference, files, out);
    }
}

static void describe_markers(const struct column_profile *column, const struct input_files *files,
                             struct buf *out)
{
    (void)files;
    hint_advise_on_markers(&column->hint, out);
}

static void describe_style(const struct column_profile *column, const struct input_files *files,
                           struct buf *out)
{
    (void)files;
    if (!type_is_numeric(inference_type(&column->inference)))
        hint_advise_on_style(&column->hint, out);
}

struct column_note {
    struct slice note;
    const struct import_field *name;
};

static int compare_notes(const void *left, const void *right)
{
    const struct column_note *a = left, *b = right;
    int order = slice_compare(a->note, b->note);

    return order ? order : field_compare(a->name, b->name);
}

static int tell_in_groups(struct notes *notes, struct column_note *all, size_t count)
{
    struct buf list = {0};
    int rc = 0;

    qsort(all, count, sizeof(*all), compare_notes);
    for (size_t i = 0; i < count && rc == 0; i++) {
        buf_printf(&list, "%s%.*s:%.*s", list.len ? ", " : "", SLICE_ARG(all[i].name->family),
                   SLICE_ARG(all[i].name->qualifier));
        if (i + 1 < count && list.len < LIST_BYTES_MAX && slice_equal(all[i].note, all[i + 1].note))
            continue;
        rc = list.failed ? buf_status(&list)
                         : notes_add(notes, NOTE_SINGLE, WHOLE_INPUT, "%.*s: %.*s", (int)list.len,
                                     list.data, SLICE_ARG(all[i].note));
        buf_clear(&list);
    }
    buf_release(&list);
    return rc;
}

static int report(const struct input_profile *profile, struct notes *notes, column_describer *note)
{
    struct arena arena = {0};
    struct column_note *all = arena_alloc(&arena, profile->count * sizeof(*all));
    struct buf text = {0};
    size_t count = 0;
    int rc = all ? 0 : -ENOMEM;

    for (size_t i = 0; i < profile->count && rc == 0; i++) {
        buf_clear(&text);
        if (!profile->columns[i]->is_declared)
            note(profile->columns[i], notes->files, &text);
        all[count] = (struct column_note){buf_slice(&text), &profile->columns[i]->name};
        rc = buf_status(&text);
        if (rc == 0 && text.len)
            rc = arena_keep(&arena, &all[count++].note);
    }
    if (rc == 0)
        rc = tell_in_groups(notes, all, count);
    buf_release(&text);
    arena_release(&arena);
    return rc;
}

int profile_report(const struct input_profile *profile, struct notes *notes)
{
    static column_describer *const describers[] = {describe_type, describe_markers, describe_style};
    int rc = 0;

    for (size_t i = 0; i < ARRAY_SIZE(describers) && profile->count && rc == 0; i++)
        rc = report(profile, notes, describers[i]);
    for (size_t i = 0; i < profile->count && rc == 0; i++) {
        const struct column_profile *column = profile->columns[i];

        if (column->is_declared && column->inference.has_two_spellings)
            rc = notes_add(notes, WARNING_SINGLE, WHOLE_INPUT,
                           "some values differ only as 1.1 and 1.10 do, but %.*s:%.*s is already "
                           "declared real and will read them as equal; choose with --type",
                           SLICE_ARG(column->name.family), SLICE_ARG(column->name.qualifier));
    }
    return rc;
}
