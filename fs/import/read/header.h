/* Tells a header from a first row of data, which must never be lost by being taken for one. */
#pragma once

#include "fs/import/read/split.h"

/* 1 if the row that `text` starts with resembles the rows below it, else 0. */
int header_looks_like_data(struct dialect dialect, struct slice text, bool at_end);

/* 1 if that row has a word above a column of figures, as a header does, else 0. */
int header_stands_over_figures(struct dialect dialect, struct slice text, bool at_end);
