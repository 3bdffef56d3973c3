/* A table that a statement uses, and the columns that it has for that statement. */
#pragma once

#include "engine/query/query.h"
#include "fs/fs.h"
#include "fs/sql/text/names.h"

enum presence {
    PRESENCE_UNKNOWN,
    PRESENCE_ABSENT,
    PRESENCE_FOUND, /* some row has it, so * shows it */
};

struct field {
    struct name *name;
    enum presence presence;
    bool is_withheld; /* so that a bare name means another table's column */
    bool is_read;     /* by the statement as last compiled */
    bool is_hidden;   /* from *, as last declared */
};

struct source {
    struct statement *statement;
    const struct schema *schema;
    bool may_read;

    struct field **fields; /* in the order of a scan */
    size_t field_count;
    size_t field_capacity;

    /* The fields that SQLite was last told of. Its column 0 is the key, and 1 is declared[0]. */
    struct field **declared;
    size_t declared_count;

    bool is_starred;  /* a * stands for its columns */
    bool is_surveyed; /* every column of every row is among `fields` */
    bool is_scanned;
    size_t rows_rehearsed;
};

/* Takes over the reference to `schema`. It starts with the named columns of its families. */
int source_init(struct source *source, struct statement *statement, const struct schema *schema);
void source_release(struct source *source);

/* Call before anything that reveals what the table holds. */
int source_permit_read(struct source *source);

/* A query of the whole table, at the statement's moment. */
struct query source_query(const struct source *source);

struct field *source_find(const struct source *source, const struct name *name);

/* Records that some row has this column. 1 if that is news. */
int source_note(struct source *source, struct slice family, struct slice qualifier);

/* Settles the field's presence, by reading up to the first row that has it. */
int source_probe(struct source *source, struct field *field);

/* Notes every column, which takes a pass over the table. */
int source_survey(struct source *source);

bool source_is_indexed(const struct source *source, const struct name *name);
