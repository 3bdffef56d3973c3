#include "fs/format/walk.h"

int walk_rows(struct store *store, const struct query *query, const struct row_writer *writer,
              void *state, struct output *out)
{
    struct buf key = {0}; /* empty before the first row */
    struct cursor *cursor;
    struct cell cell;
    int rc = query_open(store, query, &cursor);

    while (rc == 0 && (rc = cursor_next(cursor, &cell)) > 0) {
        rc = 0;
        if (!slice_equal(cell.row, buf_slice(&key))) {
            rc = key.len ? writer->end_row(state, out) : 0;
            if (rc == 0)
                rc = buf_set(&key, cell.row);
            if (rc == 0)
                rc = writer->begin_row(state, cell.row, out);
        }
        if (rc == 0)
            rc = writer->cell(state, &cell, out);
        if (rc == 0)
            rc = output_step(out);
    }
    cursor_close(cursor);

    bool has_rows = key.len > 0;
    buf_release(&key);
    if (rc == 0 && has_rows)
        rc = writer->end_row(state, out);
    return rc < 0 ? rc : has_rows;
}
