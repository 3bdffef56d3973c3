test(
  'insight',
  executable('test_insight', 'test_insight.c', dependencies: [test_support, fs]),
  suite: 'unit',
)
