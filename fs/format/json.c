#include "fs/format/json.h"

#include "engine/query/value/text.h"
#include "fs/format/base64.h"
#include "fs/format/escape.h"

void json_add_string(struct buf *out, struct slice text)
{
    static const char letters[] = {
        ['\t'] = 't', ['\n'] = 'n', ['\r'] = 'r', ['"'] = '"', ['\\'] = '\\',
    };
    size_t start = 0;

    buf_add_byte(out, '"');
    for (size_t i = 0; i < text.len; i++) {
        unsigned char byte = (unsigned char)text.data[i];

        if (byte >= ' ' && byte != '"' && byte != '\\')
            continue;
        buf_add(out, text.data + start, i - start);
        if (letters[byte])
            buf_add(out, (char[]){'\\', letters[byte]}, 2);
        else
            buf_printf(out, "\\u%04x", byte);
        start = i + 1;
    }
    buf_add_slice(out, slice_tail(text, start));
    buf_add_byte(out, '"');
}

void json_add_bytes(struct buf *out, struct slice bytes)
{
    if (value_is_text(bytes)) {
        json_add_string(out, bytes);
        return;
    }
    buf_add_str(out, "{\"base64\":\"");
    base64_encode(out, bytes);
    buf_add_str(out, "\"}");
}

void json_add_column(struct buf *out, struct slice family, struct slice qualifier)
{
    char space[256];
    struct buf label = BUF_IN(space);

    escape_column_label(&label, family, qualifier);
    json_add_string(out, buf_slice(&label));
    out->failed |= label.failed;
    buf_release(&label);
}
