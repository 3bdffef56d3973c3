fs_sources += files(
  'aggregates.c',
  'call.c',
  'cells.c',
  'escape.c',
  'grid.c',
  'header.c',
  'json.c',
  'object_input.c',
  'objects.c',
  'walk.c',
)
fs_libraries += dependency('yajl')
