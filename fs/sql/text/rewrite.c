/*
 * SQLite compiles the statement as it was written, but for three things.
 *
 * Each column is spelled as it is declared (names.h), and UPSERT INTO becomes INSERT INTO.
 *
 * A key is text and the cell 42 is a number, and SQLite converts neither of two columns that it
 * compares, so the commonest of joins would find nothing. A unary plus lets the key's affinity
 * apply. It also hides the column from the planner, so an equality gains a second term, which the
 * first implies and which lets the join run from either side:
 *
 *   row = c             (row = +c AND c IN (row, as_cell(row)))
 *   row <> c            (row <> +c)
 *   row IN (SELECT c    row IN (SELECT +c
 *   c IN (SELECT row    +c IN (SELECT row
 */
#include <sqlite3.h>
#include <strings.h>

#include "fs/sql/text/outline.h"

/* What binds no tighter than an equality, on its left and on its right. */
#define BEFORE_EQUALITY "on where having and or not when ("
#define TIGHTER_THAN_EQUALITY "( . + - * / % || & | << >> -> < <= > >= collate"

struct rewriter {
    const struct tokens *tokens;
    struct names *names;
    struct buf *out;
    struct buf scratch;
    int rc;
};

/* A column, with or without its table: the tokens from `start` up to `end`. */
struct reference {
    size_t start, end;
    bool is_key;
    bool is_other;
};

static struct reference reference_at(const struct tokens *tokens, size_t at)
{
    struct reference reference = {at, tokens_skip_name(tokens, at)};
    const struct token *last = token_at(tokens, reference.end - 1);

    if (reference.end == at || token_at_is(tokens, reference.end, TIGHTER_THAN_EQUALITY))
        return reference;
    if (last->kind == TOKEN_QUOTED) {
        reference.is_key = last->text.len == 5 && strncasecmp(last->text.data + 1, "row", 3) == 0;
        reference.is_other = !reference.is_key;
    } else {
        reference.is_key = token_is(last, "row");
        /* Before a string, a word is the x of a blob. */
        reference.is_other = token_at(tokens, reference.end)->kind != TOKEN_STRING &&
                             !reference.is_key &&
                             (reference.end > at + 1 ||
                              !sqlite3_keyword_check(last->text.data, (int)last->text.len));
    }
    return reference;
}

static void add_token(struct rewriter *rewriter, size_t at)
{
    const struct token *token = token_at(rewriter->tokens, at);
    struct name *name;

    if (token_is_column(token) && rewriter->rc == 0) {
        rewriter->rc = token_unquote(token, &rewriter->scratch);
        if (rewriter->rc == 0)
            rewriter->rc = names_add_label(rewriter->names, buf_slice(&rewriter->scratch), &name);
        if (rewriter->rc == 0 && !slice_is(buf_slice(&rewriter->scratch), name->declared)) {
            add_quoted_name(rewriter->out, name->declared);
            return;
        }
    }
    buf_add_slice(rewriter->out, token->text);
}

static void add_reference(struct rewriter *rewriter, const char *before, struct reference reference)
{
    buf_add_str(rewriter->out, before);
    for (size_t at = reference.start; at < reference.end; at++)
        add_token(rewriter, at);
}

static bool pairs_key_with_other(struct reference a, struct reference b)
{
    return (a.is_key && b.is_other) || (a.is_other && b.is_key);
}

/* Returns the end of the comparison that it replaced, or `left.start` if there is none. */
static size_t rewrite_equality(struct rewriter *rewriter, struct reference left)
{
    struct reference right = reference_at(rewriter->tokens, left.end + 1);
    struct reference key = left.is_key ? left : right;
    struct reference other = left.is_key ? right : left;
    bool is_equal = token_at_is(rewriter->tokens, left.end, "= ==");

    if (!pairs_key_with_other(left, right) ||
        (!is_equal && !token_at_is(rewriter->tokens, left.end, "!= <>")))
        return left.start;
    add_reference(rewriter, "(", key);
    add_reference(rewriter, is_equal ? " = +" : " <> +", other);
    if (is_equal) {
        add_reference(rewriter, " AND ", other);
        add_reference(rewriter, " IN (", key);
        add_reference(rewriter, ", as_cell(", key);
        buf_add_str(rewriter->out, "))");
    }
    buf_add_byte(rewriter->out, ')');
    return right.end;
}

/* The token that needs a plus, if `left` is tested against a subquery; else 0. */
static size_t find_membership(const struct tokens *tokens, struct reference left)
{
    size_t at = left.end + token_at_is(tokens, left.end, "not");

    if (!token_at_is(tokens, at, "in") || !token_at_is(tokens, at + 1, "(") ||
        !token_at_is(tokens, at + 2, "select"))
        return 0;

    struct reference right =
        reference_at(tokens, at + 3 + token_at_is(tokens, at + 3, "distinct all"));
    if (!pairs_key_with_other(left, right))
        return 0;
    return left.is_key ? right.start : left.start;
}

/* Blanks are kept, since a result column is named by its text. */
static void add_blanks_before(struct rewriter *rewriter, size_t at)
{
    struct slice previous = token_at(rewriter->tokens, at - 1)->text;

    if (at > 0 && at < rewriter->tokens->count) {
        const char *from = previous.data + previous.len;

        buf_add(rewriter->out, from, (size_t)(rewriter->tokens->items[at].text.data - from));
    }
}

int outline_rewrite(const struct outline *outline, struct names *names, struct buf *out)
{
    const struct tokens *tokens = &outline->tokens;
    struct rewriter rewriter = {tokens, names, out};
    size_t plus_at = 0;

    for (size_t at = 0, end; at < tokens->count; at = end) {
        add_blanks_before(&rewriter, at);
        if (token_is_name(&tokens->items[at]) && token_at_is(tokens, at - 1, BEFORE_EQUALITY)) {
            struct reference left = reference_at(tokens, at);

            end = rewrite_equality(&rewriter, left);
            if (end > at)
                continue;
            plus_at = plus_at >= at ? plus_at : find_membership(tokens, left);
        }
        if (at > 0 && at == plus_at)
            buf_add_byte(out, '+');
        if (at == outline->verb_at && token_at_is(tokens, at, "upsert"))
            buf_add_str(out, "INSERT");
        else
            add_token(&rewriter, at);
        end = at + 1;
    }
    buf_release(&rewriter.scratch);
    return rewriter.rc < 0 ? rewriter.rc : buf_status(out);
}
