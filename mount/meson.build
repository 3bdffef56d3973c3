mount_sources = files(
  'client.c',
  'command.c',
  'commands/batch.c',
  'commands/create.c',
  'commands/drop.c',
  'commands/export.c',
  'commands/import.c',
  'commands/key.c',
  'commands/mount.c',
  'commands/top.c',
  'commands/umount.c',
  'daemon.c',
  'lifeline.c',
  'load.c',
  'main.c',
  'mounts.c',
  'options.c',
  'prepare.c',
  'progress.c',
  'screen.c',
  'site.c',
)
mount_libraries = [fs, dependency('expat'), dependency('libutf8proc')]

subdir('fuse')
