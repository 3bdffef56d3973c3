fuzz_targets = declare_dependency(
  link_with: static_library(
    'fuzz_targets',
    files(
      'comparators.c',
      'hbase.c',
      'import.c',
      'log.c',
      'manifest.c',
      'messages.c',
      'names.c',
      'serve.c',
      'settings.c',
      'store_file.c',
      'target.c',
      'tree.c',
    ),
    dependencies: [simulator, fs, serve],
  ),
  dependencies: [simulator, fs, serve],
)

test(
  'fuzz_corpus',
  executable('test_corpus', 'test_corpus.c', dependencies: fuzz_targets),
  args: meson.current_source_dir() / 'corpus',
  suite: 'fault',
  timeout: 300,
)

# It links only with clang; tests/fuzz/run asks for it.
executable(
  'fuzzer',
  'fuzzer.c',
  dependencies: fuzz_targets,
  link_args: '-fsanitize=fuzzer',
  build_by_default: false,
)
