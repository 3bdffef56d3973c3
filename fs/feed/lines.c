#include "fs/feed/lines.h"

#include <inttypes.h>

#include "engine/query/value/text.h"
#include "fs/format/escape.h"
#include "fs/format/json.h"
#include "fs/name.h"

static const char *verb_of(const struct mutation *mutation)
{
    if (mutation_is_delete(mutation))
        return "del";
    return mutation->kind == MUTATION_APPEND ? "append" : "put";
}

static bool has_column(const struct mutation *mutation)
{
    return mutation->kind != MUTATION_DELETE_ROW && mutation->kind != MUTATION_DELETE_FAMILY;
}

static bool has_version(const struct mutation *mutation)
{
    return !mutation_is_delete(mutation) || mutation->kind == MUTATION_DELETE_VERSION;
}

void change_format_batch(struct buf *out, const struct change *change)
{
    const struct mutation *mutation = &change->mutation;

    if (change->begins)
        buf_add_str(out, "begin\n");
    buf_add_str(out, verb_of(mutation));
    buf_add_byte(out, '\t');
    name_add_row(out, mutation->row);
    if (mutation->kind != MUTATION_DELETE_ROW)
        buf_add_byte(out, '/');
    if (mutation->kind == MUTATION_DELETE_FAMILY)
        buf_add_slice(out, mutation->family);
    if (has_column(mutation))
        name_add_column(out, mutation->family, mutation->qualifier);
    if (has_version(mutation))
        buf_printf(out, "/%" PRId64, mutation->version);
    if (!mutation_is_delete(mutation)) {
        buf_add_byte(out, '\t');
        escape_value(out, mutation->value);
    }
    buf_add_str(out, change->commits ? "\ncommit\n" : "\n");
}

void change_format_json(struct buf *out, const struct change *change)
{
    const struct mutation *mutation = &change->mutation;

    buf_printf(out, "{\"op\":\"%s\",\"row\":", verb_of(mutation));
    json_add_bytes(out, mutation->row);
    if (mutation->kind == MUTATION_DELETE_FAMILY) {
        buf_add_str(out, ",\"family\":");
        json_add_bytes(out, mutation->family);
    }
    if (has_column(mutation)) {
        buf_add_str(out, ",\"column\":");
        json_add_column(out, mutation->family, mutation->qualifier);
    }
    if (has_version(mutation))
        buf_printf(out, ",\"version\":%" PRId64, mutation->version);
    if (!mutation_is_delete(mutation)) {
        buf_add_str(out, ",\"value\":");
        json_add_bytes(out, value_text(mutation->value));
    }
    buf_add_str(out, "}\n");
}
