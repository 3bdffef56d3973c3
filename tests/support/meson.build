test_support = declare_dependency(
  link_with: static_library('support', files('check.c', 'model.c', 'rig.c'), dependencies: [engine, cmocka]),
  dependencies: [engine, cmocka],
)

shared_module('overlap', 'overlap.c', name_prefix: '', include_directories: top)
