mount_sources += files(
  'helper.c',
  'loop.c',
  'notify.c',
  'parking.c',
  'requests.c',
  'server.c',
  'signals.c',
  'statx.c',
)
mount_libraries += dependency('fuse3', version: '>= 3.14')
