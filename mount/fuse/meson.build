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

# As system headers, since those of 3.17 do not pass -Wpedantic.
mount_libraries += dependency('fuse3', version: '>= 3.14', include_type: 'system')
