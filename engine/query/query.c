/* The top of a running query: it skips, stops at the limit, and makes a cursor of the rows. */
#include "engine/base/task.h"
#include "engine/query/rows.h"

struct running {
    struct cursor cursor;
    struct plan plan;

    struct cursor *direct; /* in place of `rows`, if the store's scan is the whole answer */
    struct rows *rows;
    uint64_t to_skip;
    uint64_t to_give;
    bool is_in_row;
};

static int enter_next_row(struct running *running)
{
    if (running->to_give == 0)
        return 0;

    int rc = running->rows->ops->next_row(running->rows);
    for (; rc > 0 && running->to_skip; running->to_skip--)
        rc = running->rows->ops->next_row(running->rows);
    running->to_give = rc > 0 ? running->to_give - 1 : 0;
    return rc;
}

static int running_next(struct cursor *cursor, struct cell *cell)
{
    struct running *running = container_of(cursor, struct running, cursor);

    if (running->direct)
        return cursor_next(running->direct, cell);
    for (;;) {
        int rc = running->is_in_row ? running->rows->ops->next_cell(running->rows, cell) : 0;

        if (rc != 0)
            return rc;
        running->is_in_row = false;
        rc = enter_next_row(running);
        if (rc <= 0)
            return rc;
        if (running->plan.query->keys_only) {
            *cell = (struct cell){.row = running->rows->key};
            return 1;
        }
        running->is_in_row = true;
    }
}

static void running_skip_row(struct cursor *cursor)
{
    struct running *running = container_of(cursor, struct running, cursor);

    if (running->direct)
        cursor_skip_row(running->direct);
    running->is_in_row = false;
}

static void running_close(struct cursor *cursor)
{
    struct running *running = container_of(cursor, struct running, cursor);

    cursor_close(running->direct);
    if (running->rows)
        running->rows->ops->close(running->rows);
    plan_release(&running->plan);
    free(running);
}

static int start(struct running *running, const struct query *query)
{
    if (running->plan.access != ACCESS_POINT)
        task_will_block();
    if (query_is_ordered(query))
        return ordered_rows_open(&running->plan, &running->rows);
    if (query->predicate_count || query->search.len || query_is_paged(query))
        return matching_rows_open(&running->plan, &running->rows);
    return plan_open_cells(&running->plan, &running->direct);
}

int query_open(struct store *store, const struct query *query, struct cursor **cursor)
{
    static const struct cursor_ops ops = {running_next, running_skip_row, running_close};
    struct running *running = mem_alloc(sizeof(*running));

    *cursor = NULL;
    if (!running)
        return -ENOMEM;
    *running = (struct running){
        .cursor = {&ops},
        .to_skip = query->skip,
        .to_give = query->has_limit ? query->limit : UINT64_MAX,
    };

    int rc = plan_make(&running->plan, store, query);
    if (rc == 0)
        rc = start(running, query);
    if (rc < 0) {
        running_close(&running->cursor);
        return rc;
    }
    *cursor = &running->cursor;
    return 0;
}
