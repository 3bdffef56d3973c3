engine_sources += files(
  'access.c',
  'endpoint.c',
  'explain.c',
  'filter.c',
  'matching.c',
  'ordered.c',
  'parallel.c',
  'plan.c',
  'query.c',
  'sort_buffer.c',
  'sorter.c',
  'spill.c',
  'sum.c',
  'tally.c',
  'text.c',
  'word_filter.c',
)
engine_libraries += dependency('libpcre2-8')
