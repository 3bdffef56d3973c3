#include "fs/recipe.h"

#include <inttypes.h>
#include <utf8proc.h>
#include <xxhash.h>

#include "engine/base/units.h"

int recipe_find(struct slice name, enum key_recipe *recipe)
{
    if (slice_is(name, "reverse"))
        *recipe = RECIPE_REVERSE;
    else if (slice_is(name, "hash"))
        *recipe = RECIPE_HASH;
    else if (slice_is(name, "descending"))
        *recipe = RECIPE_DESCENDING;
    else
        return fail(EINVAL, "'%.*s' is no key recipe: use reverse, hash or descending",
                    SLICE_ARG(name));
    return 0;
}

static void add_reversed(struct buf *out, struct slice key)
{
    if (!buf_reserve(out, key.len))
        return;

    char *start = out->data + out->len;
    out->len += key.len;
    while (key.len) {
        utf8proc_int32_t code;
        utf8proc_ssize_t found =
            utf8proc_iterate((const utf8proc_uint8_t *)key.data, (utf8proc_ssize_t)key.len, &code);
        size_t len = found > 0 ? (size_t)found : 1;

        slice_copy(start + key.len - len, slice_head(key, len));
        key = slice_tail(key, len);
    }
}

int recipe_apply(struct buf *out, enum key_recipe recipe, struct slice key)
{
    int64_t number;

    switch (recipe) {
    case RECIPE_NONE:
        buf_add_slice(out, key);
        break;
    case RECIPE_REVERSE:
        add_reversed(out, key);
        break;
    case RECIPE_HASH:
        buf_printf(out, "%04x-", (unsigned)(XXH3_64bits(key.data, key.len) >> 48));
        buf_add_slice(out, key);
        break;
    case RECIPE_DESCENDING:
        if (!parse_count(key, &number))
            return fail(EINVAL, "descending takes a whole number from 0 to %" PRId64 ", not '%.*s'",
                        INT64_MAX, SLICE_ARG(key));
        buf_printf(out, "%019" PRId64, INT64_MAX - number);
        break;
    }
    return buf_status(out);
}
