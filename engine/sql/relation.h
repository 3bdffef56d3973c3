/*
 * A relation is a table as one statement sees it. A table has no fixed columns, so the relation
 * collects those that the statement needs, as its fields.
 */
#pragma once

#include "engine/query/query.h"
#include "engine/session/session.h"
#include "engine/sql/bare_names.h"
#include "engine/sql/text/names.h"
#include "engine/sql/view_resolver.h"

enum {
    EXPECTED_MAX = 8
};

enum presence {
    PRESENCE_UNKNOWN,
    PRESENCE_ABSENT,
    PRESENCE_FOUND, /* some row has it, so * shows it */
};

struct sql_field {
    struct column_name *name;
    enum type type;
    enum presence presence;
    bool is_kept;     /* * shows it even if no row has it */
    bool is_withheld; /* not declared, so an unqualified name means another table's column */
    bool is_read;     /* by the statement as last compiled */
    bool is_hidden;   /* from *, as last declared */
    bool is_carried;  /* the rewritten statement carries its spellings (spelling.h) */
    bool is_folded;   /* the scan aggregates it (fold/fold.h), so SQLite may not ask for it */

    /* For warnings.c. */
    unsigned uses;
    struct slice expected[EXPECTED_MAX]; /* texts that the statement tests it for */
    size_t expected_count;
    struct slice first_key; /* the first text value seen before any number, and its row key */
    struct slice first_text;
    bool has_seen_number;
    bool has_warned;
    bool was_seen;     /* some row given to SQLite had it */
    bool was_missed;   /* some row given to SQLite lacked it */
    bool was_filtered; /* a scan of the whole table left out the rows without it */
};

struct relation {
    struct statement *statement;
    const struct schema *table;
    const char *name;
    const struct query *view;    /* that the name stands for, or NULL for the table itself */
    const struct schema *schema; /* of what is read, which may be a snapshot of the table */
    struct resolved_view path;   /* what `view` points to, if the name is a path */
    bool may_read;
    struct table_header *known; /* for its bare names; NULL until one is looked up */

    struct sql_field **fields; /* in the order of a scan */
    size_t field_count;
    size_t field_capacity;

    /* The fields last declared to SQLite. Its column 0 is the key, and column 1 is declared[0]. */
    struct sql_field **declared;
    size_t declared_count;

    bool is_starred; /* a * stands for its columns */
    bool is_preread; /* every column of every row is among `fields` */
    bool is_scanned;
    size_t dry_run_rows;
};

static inline bool field_is_text(const struct sql_field *field)
{
    return field->type == TYPE_TEXT || field->type == TYPE_JSON;
}

/* Whether its rows are the versions of cells, with the fields of read/version_rows.h. */
static inline bool relation_is_of_versions(const struct relation *relation)
{
    return relation->path.has_all_versions;
}

/* Looks a table up by its exact name, or else in any letter case if only one table matches. */
int relation_find_table(struct store *store, const char *name, const struct schema **schema);

/* Adds that table or path to the statement's relations, if the caller has permission to use it. */
int relation_add(struct statement *statement, const char *name);
void relation_release(struct relation *relation);

/* Call before anything that reveals what the table holds. */
int relation_permit_read(struct relation *relation);

/* A query of the whole table or view, in the statement's read view. */
struct query relation_query(const struct relation *relation);

/* Whether it is a paged or ordered view, whose rows would change if filters were pushed in. */
static inline bool relation_is_fixed(const struct relation *relation)
{
    return relation->view && (query_is_paged(relation->view) || query_is_ordered(relation->view));
}

/* False for a column that its view leaves out, which is then NULL. */
static inline bool relation_shows(const struct relation *relation, const struct column_name *name)
{
    return !relation->view || relation_is_of_versions(relation) ||
           query_shows_column(relation->view, name->family, name->qualifier);
}

struct sql_field *relation_find(const struct relation *relation, const struct column_name *name);

/* Sets `*entry` to the column or key with that bare name, or to NULL. */
int relation_find_bare(struct relation *relation, struct slice name,
                       const struct header_entry **entry);

/* Gives it a field for the column, unless it has one. */
int relation_add_field(struct relation *relation, struct column_name *name);

/* Records that some row has this column. Returns 1 if that was not known yet. */
int relation_note(struct relation *relation, struct slice family, struct slice qualifier);

/* Makes * show the columns that are declared or in the header, whether or not a row has them. */
int relation_keep_known(struct relation *relation);

/* Finds out the field's presence, by reading up to the first row that has it. */
int relation_probe(struct relation *relation, struct sql_field *field);

/* The pre-read: scans the whole table to record every column that it has. */
int relation_preread(struct relation *relation);

bool relation_is_indexed(const struct relation *relation, const struct column_name *name);
