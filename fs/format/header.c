/* Columns are tallied as FAMILY, a zero byte, QUALIFIER, which sorts as a scan does. */
#include "fs/format/header.h"

#include "engine/query/parallel.h"
#include "engine/query/tally.h"

struct census {
    const char *directory;
    struct tally *tallies[PARTS_AT_ONCE_MAX];
};

static int add_column(struct tally *tally, struct buf *scratch, struct slice family,
                      struct slice qualifier)
{
    buf_set(scratch, family);
    buf_add_byte(scratch, '\0');
    buf_add_slice(scratch, qualifier);
    return scratch->failed ? buf_status(scratch) : tally_add(tally, buf_slice(scratch), 1);
}

static int tally_part(void *arg, size_t worker, struct cursor *cursor)
{
    struct census *census = arg;
    struct tally **tally = &census->tallies[worker];
    struct buf scratch = {0};
    struct cell cell;
    int rc = *tally ? 0 : tally_open(census->directory, tally);

    while (rc == 0 && (rc = cursor_next(cursor, &cell)) > 0)
        rc = add_column(*tally, &scratch, cell.family, cell.qualifier);
    buf_release(&scratch);
    return rc;
}

static int tally_present(struct store *store, struct query query, struct census *census)
{
    query.sizes_only = true;
    if (!query_is_paged(&query)) {
        query.order_family = SLICE("");
        query.reverse = false;
    }

    int rc = parallel_run(store, &query, tally_part, census);
    for (size_t i = 1; i < PARTS_AT_ONCE_MAX && rc == 0; i++) {
        if (census->tallies[i])
            rc = tally_merge(census->tallies[0], census->tallies[i]);
    }
    return rc;
}

static int tally_named(const struct query *query, struct tally *tally)
{
    struct buf scratch = {0};
    int rc = 0;

    for (size_t i = 0; i < query->column_count && rc == 0; i++)
        rc = add_column(tally, &scratch, query->columns[i].family, query->columns[i].qualifier);
    buf_release(&scratch);
    return rc;
}

static bool names_every_column(const struct query *query)
{
    for (size_t i = 0; i < query->column_count; i++) {
        if (query->columns[i].match != COLUMN_EXACT)
            return false;
    }
    return query->column_count > 0;
}

static int add_record(void *columns, struct slice column, uint64_t count)
{
    struct slice family;

    (void)count;
    slice_cut(&column, '\0', &family);
    return spill_add_record(columns, family, column);
}

int header_find(struct store *store, const struct query *query, struct spill *columns)
{
    struct census census = {.directory = columns->directory};
    int rc = tally_open(census.directory, &census.tallies[0]);

    if (rc == 0)
        rc = names_every_column(query) ? tally_named(query, census.tallies[0])
                                       : tally_present(store, *query, &census);
    if (rc == 0)
        rc = tally_drain(census.tallies[0], add_record, columns);
    for (size_t i = 0; i < PARTS_AT_ONCE_MAX; i++)
        tally_close(census.tallies[i]);
    return rc;
}
