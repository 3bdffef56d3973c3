engine_sources += files(
  'feed/feed.c',
  'feed/reader.c',
  'feed/record.c',
  'gate.c',
  'layer.c',
  'salt.c',
  'salt_scan.c',
  'table_lock.c',
)
