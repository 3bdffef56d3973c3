fs_sources += files(
  'chain.c',
  'column.c',
  'delete.c',
  'explain.c',
  'instant.c',
  'keys.c',
  'listing.c',
  'membership.c',
  'past.c',
  'search.c',
  'values.c',
)
