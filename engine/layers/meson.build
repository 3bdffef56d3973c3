engine_sources += files(
  'feed/feed.c',
  'feed/parcel.c',
  'feed/reader.c',
  'gate.c',
  'layer.c',
  'salt.c',
  'salt_scan.c',
  'table_lock.c',
)
