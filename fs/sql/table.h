/* A source as one of SQLite's virtual tables. */
#pragma once

#include "fs/sql/source.h"

/* A column that no statement can mean, so that only a * reads it. */
#define STAR_MARKER "(any column)"

/* Makes the table known, or known anew, with the columns that the source has now. */
int table_register(struct source *source);

/* Adds as_cell(TEXT), and takes away SQLite's own virtual tables but for those of JSON. */
int table_add_functions(struct statement *statement);

/* Whether a rehearsal has nothing left to find. */
bool table_knows_stars(const struct statement *statement);
