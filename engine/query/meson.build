engine_sources += files(
  'sort_buffer.c',
  'sorter.c',
  'spill.c',
  'text.c',
)
engine_libraries += [cc.find_library('m'), dependency('libpcre2-8')]
