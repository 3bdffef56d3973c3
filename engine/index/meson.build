engine_sources += files(
  'index.c',
  'indexer.c',
  'lookup.c',
  'observer.c',
  'probe.c',
  'terms.c',
  'upkeep.c',
  'verify.c',
  'words.c',
)
engine_libraries += dependency('libutf8proc')
