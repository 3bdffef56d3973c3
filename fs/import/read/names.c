#include "fs/import/read/names.h"

#include <utf8proc.h>

#include "engine/query/value/text.h"
#include "engine/schema.h"

struct slice trim_name(struct slice name)
{
    static const char *const blanks[] = {"\xc2\xa0", "\xe3\x80\x80", UTF8_MARK};
    size_t before;

    do {
        before = name.len;
        name = slice_trim(name);
        for (size_t i = 0; i < ARRAY_SIZE(blanks); i++) {
            struct slice blank = slice_str(blanks[i]);

            if (slice_starts_with(name, blank))
                name = slice_tail(name, blank.len);
            if (slice_ends_with(name, blank))
                name.len -= blank.len;
        }
    } while (name.len < before);
    return name;
}

static int32_t take_folded(struct slice *text)
{
    utf8proc_int32_t code;
    utf8proc_ssize_t len =
        utf8proc_iterate((const utf8proc_uint8_t *)text->data, (utf8proc_ssize_t)text->len, &code);

    code = len > 0 ? utf8proc_tolower(code) : -(unsigned char)text->data[0];
    *text = slice_tail(*text, len > 0 ? (size_t)len : 1);
    return code;
}

static bool names_match(struct slice a, struct slice b)
{
    a = trim_name(a);
    b = trim_name(b);
    while (a.len && b.len) {
        if (take_folded(&a) != take_folded(&b))
            return false;
    }
    return a.len == b.len;
}

size_t find_name(const struct slice *names, size_t count, struct slice wanted, size_t *source)
{
    size_t matches = 0;

    for (size_t i = 0; i < count; i++) {
        if (slice_equal(names[i], wanted)) {
            *source = i;
            return 1;
        }
    }
    for (size_t i = 0; i < count; i++) {
        if (names_match(names[i], wanted) && matches++ == 0)
            *source = i;
    }
    return matches;
}

bool names_include(const struct slice *names, size_t count, struct slice list)
{
    struct slice name;
    size_t source;

    if (find_name(names, count, list, &source))
        return true;
    for (bool more = true; more;) {
        more = slice_cut(&list, ',', &name);
        if (!find_name(names, count, name, &source))
            return false;
    }
    return true;
}

bool is_exported_header(const struct slice *names, size_t count)
{
    for (size_t i = 1; i < count; i++) {
        struct slice rest = names[i], family;

        if (!slice_cut(&rest, ':', &family) || family_name_check(family) < 0)
            return false;
    }
    return count && slice_is(names[0], "row");
}

bool is_importtsv_list(struct slice columns)
{
    return columns.len && memmem(columns.data, columns.len, "HBASE_ROW_KEY", 13);
}
