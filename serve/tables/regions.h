/*
 * Regions as clients see them. A region's name is TABLE,START,ID.ENCODED. where the encoded name is
 * the MD5 of what precedes it. The id is a hash of the region's end, so a split or a merge changes
 * the name, and nothing has to be stored.
 */
#pragma once

#include "serve/tables/table.h"

#define META_REGION_NAME "hbase:meta,,1"
#define META_ENCODED_NAME "1588230740"

enum {
    ENCODED_NAME_LEN = 32
};

/*
 * As store_regions(). A salted table's regions are not ranges of its row keys, so it shows as one
 * region. So does a table that the caller may not read, since boundaries are row keys.
 */
int served_regions(struct session *session, const struct schema *schema, struct region_list *list);

/* Likewise, as store_regions_through(). */
int served_regions_through(struct session *session, const struct schema *schema, struct slice row,
                           size_t count, struct region_list *list);

/* A row key of hbase:meta: TABLE, or a region's name. Its parts are compared one by one. */
struct meta_key {
    struct slice parts[3];
    size_t count;
};

struct meta_key meta_key_split(struct slice row);

/* Adds the whole name. */
void region_name_format(const struct schema *schema, struct key_range rows, struct buf *out);

/* In the arena, with copies of the keys; NULL if memory ran out. A NULL schema is hbase:meta. */
Pb__RegionInfo *region_to_pb(struct arena *arena, const struct schema *schema,
                             struct key_range rows);

bool region_is_meta(const Pb__RegionSpecifier *region);

/*
 * The table of a region, which need not exist any more: a get or a write is served whatever the
 * client believes about boundaries. `access` is R_OK, W_OK or both. The table must be enabled.
 */
int region_open_table(struct rpc_call *call, const Pb__RegionSpecifier *region, int access,
                      const struct schema **schema);

/*
 * Finds a region by either name, as `list->items[*index]`. E_NOT_SERVING_REGION if there is none
 * now. Release the list whatever the result.
 */
int region_find(struct rpc_call *call, const Pb__RegionSpecifier *region, struct region_list *list,
                size_t *index);

/* The same in a known table, for only the region's range, whose keys go in the arena. */
int region_find_rows(struct rpc_call *call, const struct schema *schema,
                     const Pb__RegionSpecifier *region, struct arena *arena,
                     struct key_range *rows);
