mount_sources = files(
  'client/client.c',
  'client/load.c',
  'command.c',
  'commands/backup.c',
  'commands/batch.c',
  'commands/check.c',
  'commands/create.c',
  'commands/drop.c',
  'commands/export.c',
  'commands/import.c',
  'commands/key.c',
  'commands/mount.c',
  'commands/salvage.c',
  'commands/sql.c',
  'commands/top.c',
  'commands/umount.c',
  'daemon/daemon.c',
  'daemon/hbase_site.c',
  'daemon/lifeline.c',
  'daemon/options.c',
  'daemon/prepare.c',
  'directory.c',
  'main.c',
  'mounts.c',
  'terminal/audit.c',
  'terminal/progress.c',
  'terminal/screen.c',
)

expat = dependency('expat')
mount_libraries = [fs, expat, dependency('libutf8proc')]
if cc.has_header_symbol('expat.h', 'XML_GetCurrentLineNumber64', dependencies: expat)
  mount_libraries += declare_dependency(compile_args: '-DHAVE_XML_LINE_NUMBER_64')
endif

subdir('fuse')
