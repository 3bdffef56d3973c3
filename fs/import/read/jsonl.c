/* JSON Lines: an object a line, whose members are the columns. */
#include "fs/format/json_read.h"
#include "fs/import/read/format.h"

static int take_member(const struct json_member *member, void *arg)
{
    struct format_state *state = arg;
    size_t at = state->jsonl.count;

    if (at == FIELDS_MAX)
        return fail(EINVAL, "an object holds at most %d members", FIELDS_MAX);
    if (slice_trim(member->name).len == 0)
        return fail(EINVAL, "a member has no name");

    struct slice *names =
        mem_grow(state->jsonl.names, &state->jsonl.name_capacity, at + 1, sizeof(*names));
    if (!names)
        return -ENOMEM;
    state->jsonl.names = names;
    if (format_reserve_values(state, at + 1) < 0)
        return -ENOMEM;
    state->jsonl.count++;

    struct slice *value = &state->values[at];
    names[at] = member->name;
    *value = member->kind == JSON_NULL ? (struct slice){0} : member->value;
    if (arena_keep(&state->scratch, &names[at]) < 0 ||
        (member->kind != JSON_NULL && arena_keep(&state->scratch, value) < 0))
        return -ENOMEM;

    bool is_exported_text = member->kind == JSON_STRING && at > 0 && slice_is(names[0], "row") &&
                            memchr(member->name.data, ':', member->name.len);
    return is_exported_text ? format_keep_text(state, value) : 0;
}

/* Later lines may order their members otherwise, so the key goes by name. */
static int remember_key(struct format_state *state)
{
    int rc = buf_set(&state->jsonl.first_name, state->layout.names[state->layout.key_sources[0]]);

    state->rules.key = buf_slice(&state->jsonl.first_name);
    return rc;
}

static bool fits_layout(const struct format_state *state)
{
    if (state->layout.width != state->jsonl.count)
        return false;
    for (size_t i = 0; i < state->jsonl.count; i++) {
        if (!slice_equal(state->layout.names[i], state->jsonl.names[i]))
            return false;
    }
    return true;
}

int jsonl_read_line(struct format_state *state, struct slice line, struct record *record)
{
    if (slice_is(slice_trim(line), "{"))
        return fail(EINVAL, "an object must be on one line: pipe the input through jq -c .");

    state->jsonl.count = 0;
    int rc = json_read_object(line, take_member, state);
    if (rc == 0 && state->jsonl.count == 0)
        rc = fail(EINVAL, "the object is empty, so there is no key");
    if (rc == 0 && !fits_layout(state))
        rc = layout_build(&state->layout, &state->rules, state->jsonl.names, state->jsonl.count);
    if (rc == 0 && state->rules.key.len == 0)
        rc = remember_key(state);
    if (rc == 0)
        rc = layout_fill(&state->layout, state->values, record);
    return rc < 0 ? rc : 1;
}
