#include "fs/special.h"
#include "fs/special/list.h"

#define X(name) extern const struct special name##_special;
SPECIALS(X)
#undef X

#define X(name) &name##_special,
const struct special *const specials[] = {SPECIALS(X) NULL};
#undef X

const struct special *special_find(struct slice name, unsigned in)
{
    if (!slice_starts_with(name, SLICE(".")))
        return NULL;
    for (const struct special *const *special = specials; *special; special++) {
        if (((*special)->in & in) && slice_is(name, (*special)->name))
            return *special;
    }
    return NULL;
}

bool special_is_reserved(struct slice name)
{
    return special_find(name, IN_ANY) || slice_is(name, ".versions");
}
