test_support = declare_dependency(
  link_with: static_library('support', files('check.c'), dependencies: [engine, cmocka]),
  dependencies: [engine, cmocka],
)
