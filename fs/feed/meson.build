fs_sources += files(
  'changes.c',
  'lines.c',
)
