#include "fs/import/read/format.h"

#include <inttypes.h>
#include <stdio.h>

int format_reserve_values(struct format_state *state, size_t count)
{
    struct slice *grown = mem_grow(state->values, &state->value_capacity, count, sizeof(*grown));

    if (!grown)
        return -ENOMEM;
    state->values = grown;
    return 0;
}

int format_keep_unescaped(struct format_state *state, struct slice *value)
{
    int rc = buf_status(&state->unescaped);

    *value = buf_slice(&state->unescaped);
    return rc < 0 ? rc : arena_keep(&state->scratch, value);
}

int format_keep_text(struct format_state *state, struct slice *value)
{
    if (!slice_ends_with(*value, SLICE("\n")))
        return 0;

    char *copy = arena_alloc(&state->scratch, value->len + 1);
    if (!copy)
        return -ENOMEM;
    *slice_copy(copy, *value) = '\n';
    *value = slice_of(copy, value->len + 1);
    return 0;
}

int format_note(struct format_state *state, const char *text)
{
    char note[ERROR_MESSAGE_MAX];

    snprintf(note, sizeof(note), "line %" PRIu64 ": %s", state->line, text);
    return state->sink.note(state->sink.arg, note);
}
