foreach name : [
  'base',
  'column_set',
  'schema',
]
  test(
    name,
    executable('test_' + name, 'test_' + name + '.c', dependencies: test_support),
    suite: 'unit',
    timeout: 300,
  )
endforeach
