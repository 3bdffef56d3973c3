engine_sources += files(
  'feed/feed.c',
  'feed/reader.c',
  'feed/record.c',
  'gate.c',
  'layer.c',
  'table_lock.c',
)
