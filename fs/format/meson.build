fs_sources += files(
  'escape.c',
  'json.c',
)
fs_libraries += dependency('yajl')
