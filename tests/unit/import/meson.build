test(
  'reader',
  executable('test_reader', 'test_reader.c', dependencies: [test_support, fs]),
  suite: 'unit',
  timeout: 300,
)
