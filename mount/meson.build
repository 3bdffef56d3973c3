mount_sources = files(
  'client.c',
  'command.c',
  'commands/umount.c',
  'lifeline.c',
  'main.c',
  'mounts.c',
  'progress.c',
)
mount_libraries = [engine, dependency('expat')]
