test(
  'gateway',
  executable('test_gateway', 'test_gateway.c', dependencies: test_support),
  suite: ['unit', 'threads'],
)
