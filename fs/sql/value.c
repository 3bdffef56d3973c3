#include "fs/sql/value.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <xxhash.h>

#include "engine/base/mem.h"
#include "engine/query/value/number.h"
#include "engine/query/value/text.h"

enum {
    REAL_TEXT_SIZE = 40
};

int value_read(sqlite3_value *from, struct value *value)
{
    *value = (struct value){sqlite3_value_type(from)};
    if (value->type == SQLITE_INTEGER) {
        value->integer = sqlite3_value_int64(from);
    } else if (value->type == SQLITE_FLOAT) {
        value->real = sqlite3_value_double(from);
    } else if (value->type != SQLITE_NULL) {
        value->bytes.data = sqlite3_value_blob(from);
        value->bytes.len = (size_t)sqlite3_value_bytes(from);
    }
    return value->bytes.len && !value->bytes.data ? fail(ENOMEM, "out of memory") : 0;
}

struct value value_of_cell(struct slice cell)
{
    struct slice text = value_text(cell);
    struct number number;

    if (!number_parse_plain(text, &number))
        return (struct value){value_is_text(text) ? SQLITE_TEXT : SQLITE_BLOB, .bytes = text};
    if (number.is_integer)
        return (struct value){SQLITE_INTEGER, number.integer};
    return (struct value){SQLITE_FLOAT, .bytes = text};
}

static void format_real(struct buf *out, double real)
{
    char text[REAL_TEXT_SIZE];
    char digits[REAL_TEXT_SIZE];
    struct number number;
    int count = 0;

    sqlite3_snprintf(sizeof(text), text, "%!.15g", real);
    if (!strchr(text, 'e') || !number_parse(slice_str(text), &number)) {
        buf_add_str(out, real == 0 ? "0.0" : text);
        return;
    }
    for (size_t i = 0; i < number.digits.len; i++) {
        if (number.digits.data[i] != '.')
            digits[count++] = number.digits.data[i];
    }
    buf_add_str(out, real < 0 ? "-" : "");
    for (int at = MIN(number.exponent - 1, 0); at < MAX(count, number.exponent + 1); at++) {
        if (at == number.exponent)
            buf_add_byte(out, '.');
        buf_add_byte(out, at >= 0 && at < count ? digits[at] : '0');
    }
}

void value_format(struct buf *out, const struct value *value)
{
    if (value->type == SQLITE_INTEGER)
        buf_printf(out, "%" PRId64, value->integer);
    else if (value->type == SQLITE_FLOAT)
        format_real(out, value->real);
    else
        buf_add_slice(out, value->bytes);
}

void value_format_key(struct buf *out, const struct value *value)
{
    char text[REAL_TEXT_SIZE];

    if (value->type == SQLITE_FLOAT)
        buf_add_str(out, sqlite3_snprintf(sizeof(text), text, "%!.15g", value->real));
    else
        value_format(out, value);
}

/* A real equals the text that it prints as, so only the digits that it prints may count. */
static uint64_t hash_number(double real)
{
    char text[REAL_TEXT_SIZE];

    if (real != trunc(real) || fabs(real) >= 1e15)
        real = strtod(sqlite3_snprintf(sizeof(text), text, "%!.15g", real), NULL);
    real = real == 0 ? 0 : real;
    return XXH3_64bits(&real, sizeof(real));
}

uint64_t value_hash(const struct value *value)
{
    struct slice text = value->bytes;
    struct number number;

    if (value_is_number(value) && text.len == 0)
        return hash_number(value->type == SQLITE_FLOAT ? value->real : (double)value->integer);
    while (text.len && isspace((unsigned char)text.data[0]))
        text = slice_tail(text, 1);
    while (text.len && isspace((unsigned char)text.data[text.len - 1]))
        text.len--;
    if (number_parse(text, &number))
        return hash_number(number.is_integer ? (double)number.integer : number_to_double(&number));
    return XXH3_64bits(text.data, text.len);
}
