project(
  'rowfs',
  'c',
  version: '0.2.0',
  meson_version: '>= 0.61',
  default_options: ['c_std=gnu11', 'warning_level=3', 'buildtype=debugoptimized'],
)

cc = meson.get_compiler('c')
add_project_arguments(
  '-D_GNU_SOURCE',
  '-D_FILE_OFFSET_BITS=64',
  cc.get_supported_arguments(
    '-Wformat=2',
    '-Wimplicit-fallthrough',
    '-Wmissing-prototypes',
    '-Wshadow',
    '-Wstrict-prototypes',
    '-Wundef',
    '-Wvla',
    '-Wwrite-strings',
    '-Wno-missing-field-initializers',
    '-Wno-overlength-strings',
  ),
  language: 'c',
)

# Every include is spelled from the top: "engine/model/store.h".
top = include_directories('.')

subdir('engine')
subdir('serve')
subdir('fs')
subdir('mount')

rowfs = executable(
  'rowfs',
  mount_sources,
  c_args: '-DROWFS_VERSION="@0@"'.format(meson.project_version()),
  dependencies: mount_libraries,
  install: true,
)

subdir('mount/packaging')
subdir('docs/examples')

if not get_option('tests').disabled()
  subdir('tests')
endif
