prefix = get_option('prefix')
datadir = get_option('datadir')
installed_rowfs = prefix / get_option('bindir') / 'rowfs'

# mount(8) looks for its helpers in /sbin alone. A private prefix, though, keeps to itself.
helper_dir = get_option('mount_helper_dir')
if helper_dir == ''
  helper_dir = prefix in ['/usr', '/usr/local'] ? '/sbin' : get_option('sbindir')
endif
foreach helper : ['mount.rowfs', 'mount.fuse.rowfs']
  install_symlink(helper, pointing_to: installed_rowfs, install_dir: helper_dir)
endforeach

configure_file(
  input: 'rowfs@.service.in',
  output: 'rowfs@.service',
  configuration: {'ROWFS': installed_rowfs},
  install_dir: 'lib/systemd/system',
)

install_man('rowfs.1', 'mount.rowfs.8')
install_data('rowfs.bash', rename: 'rowfs', install_dir: datadir / 'bash-completion/completions')
install_data('rowfs.zsh', rename: '_rowfs', install_dir: datadir / 'zsh/site-functions')

manual_dir = datadir / 'doc/rowfs'
install_data(meson.project_source_root() / 'README.md', install_dir: manual_dir)
install_subdir(
  meson.project_source_root() / 'docs',
  exclude_files: 'examples/meson.build',
  install_dir: manual_dir,
)

# For rowfs_coprocessor.h. A module links with nothing, so there is no library.
import('pkgconfig').generate(
  name: 'rowfs',
  description: 'The header for rowfs coprocessors',
  install_dir: datadir / 'pkgconfig',
)
