#include "fs/format/json_read.h"

#include <yajl/yajl_parse.h>

#include "engine/base/mem.h"
#include "engine/base/units.h"
#include "engine/query/value/text.h"
#include "fs/format/base64.h"

/* How much of {"base64":"..."} the nested value has matched. */
enum wrapper {
    WRAPPER_NONE,
    WRAPPER_OPENED,
    WRAPPER_NAMED,
    WRAPPER_FILLED,
};

struct reader {
    yajl_handle parser;
    struct slice text;
    json_visit *visit;
    void *arg;
    int rc;

    size_t depth; /* 1 among the members */
    struct buf name;
    size_t nested_start;
    enum wrapper wrapper;
    struct buf wrapped;
};

/* The parser's callbacks return whether to go on. */
static int proceed(struct reader *reader, int rc)
{
    reader->rc = rc;
    return rc >= 0;
}

static int refuse_other_value(struct reader *reader)
{
    return proceed(reader, fail(EINVAL, "expected a JSON object, such as {\"d:name\":\"Ada\"}"));
}

static int on_value(struct reader *reader, enum json_kind kind, struct slice value)
{
    if (reader->depth == 0)
        return refuse_other_value(reader);
    if (reader->depth == 1) {
        struct json_member member = {buf_slice(&reader->name), kind, value};

        return proceed(reader, reader->visit(&member, reader->arg));
    }

    bool fills = reader->wrapper == WRAPPER_NAMED && kind == JSON_STRING;
    reader->wrapper = fills ? WRAPPER_FILLED : WRAPPER_NONE;
    return proceed(reader, fills ? buf_set(&reader->wrapped, value) : 0);
}

static int on_null(void *reader)
{
    return on_value(reader, JSON_NULL, SLICE(""));
}

static int on_boolean(void *reader, int value)
{
    return on_value(reader, JSON_LITERAL, slice_str(value ? "true" : "false"));
}

static int on_number(void *reader, const char *text, size_t len)
{
    return on_value(reader, JSON_LITERAL, slice_of(text, len));
}

static int on_string(void *reader, const unsigned char *text, size_t len)
{
    return on_value(reader, JSON_STRING, slice_of(text, len));
}

static int on_name(void *arg, const unsigned char *text, size_t len)
{
    struct reader *reader = arg;

    if (reader->depth == 1)
        return proceed(reader, buf_set(&reader->name, slice_of(text, len)));

    bool names = reader->wrapper == WRAPPER_OPENED && slice_is(slice_of(text, len), "base64");
    reader->wrapper = names ? WRAPPER_NAMED : WRAPPER_NONE;
    return true;
}

static int on_open(void *arg)
{
    struct reader *reader = arg;
    size_t at = yajl_get_bytes_consumed(reader->parser) - 1;

    if (reader->depth == 0 && reader->text.data[at] != '{')
        return refuse_other_value(reader);
    reader->wrapper = ++reader->depth == 2 ? WRAPPER_OPENED : WRAPPER_NONE;
    if (reader->depth == 2)
        reader->nested_start = at;
    return true;
}

static int on_close(void *arg)
{
    struct reader *reader = arg;

    if (--reader->depth != 1)
        return true;
    if (reader->wrapper != WRAPPER_FILLED) {
        struct slice so_far = slice_head(reader->text, yajl_get_bytes_consumed(reader->parser));

        return on_value(reader, JSON_NESTED, slice_tail(so_far, reader->nested_start));
    }
    if (!base64_decode(&reader->wrapped))
        return proceed(reader, fail(EINVAL, "the value of \"%.*s\" is not valid base64",
                                    SLICE_ARG(buf_slice(&reader->name))));
    return on_value(reader, JSON_BINARY, buf_slice(&reader->wrapped));
}

/* Which half of a surrogate pair the text after a backslash spells: 1, 2, or 0 for neither. */
static int surrogate_half(struct slice escape)
{
    if (escape.len < 5 || escape.data[0] != 'u' || hex_digit_value(escape.data[1]) != 0xd)
        return 0;

    int digit = hex_digit_value(escape.data[2]);
    return digit >= 0xc ? 2 : digit >= 8;
}

/* yajl would quietly turn half a pair into a question mark or another character. */
static int check_surrogates(struct slice text)
{
    for (struct slice before; slice_cut(&text, '\\', &before) && text.len;) {
        int half = surrogate_half(text);
        bool is_pair = half == 1 && text.len > 5 && text.data[5] == '\\' &&
                       surrogate_half(slice_tail(text, 6)) == 2;

        if (half && !is_pair)
            return fail(EINVAL, "bad JSON: \\%.5s is half of a surrogate pair", text.data);
        text = slice_tail(text, is_pair ? 11 : 1);
    }
    return 0;
}

static int parse(struct reader *reader)
{
    yajl_status status =
        yajl_parse(reader->parser, (const unsigned char *)reader->text.data, reader->text.len);
    size_t at = yajl_get_bytes_consumed(reader->parser);

    if (status == yajl_status_ok)
        status = yajl_complete_parse(reader->parser);
    if (status != yajl_status_error)
        return MIN(reader->rc, 0);

    unsigned char *reason = yajl_get_error(reader->parser, 0, NULL, 0);
    struct slice words = slice_trim(slice_str((char *)reason));
    error_set("bad JSON near byte %zu: %.*s", at, SLICE_ARG(words));
    yajl_free_error(reader->parser, reason);
    return -EINVAL;
}

int json_read_object(struct slice text, json_visit *visit, void *arg)
{
    static const yajl_callbacks callbacks = {
        .yajl_null = on_null,
        .yajl_boolean = on_boolean,
        .yajl_number = on_number,
        .yajl_string = on_string,
        .yajl_map_key = on_name,
        .yajl_start_map = on_open,
        .yajl_end_map = on_close,
        .yajl_start_array = on_open,
        .yajl_end_array = on_close,
    };
    char name[128];
    struct reader reader = {.text = text, .visit = visit, .arg = arg, .name = BUF_IN(name)};

    if (!value_is_text(text))
        return fail(EINVAL, "bad JSON: it is not UTF-8 text");

    int rc = check_surrogates(text);
    if (rc < 0)
        return rc;
    reader.parser = yajl_alloc(&callbacks, NULL, &reader);
    if (!reader.parser)
        return fail(ENOMEM, "out of memory");
    yajl_config(reader.parser, yajl_dont_validate_strings, 1);
    rc = parse(&reader);
    yajl_free(reader.parser);
    buf_release(&reader.name);
    buf_release(&reader.wrapped);
    return rc;
}
