foreach name : [
  'names',
  'tree',
]
  test(
    name,
    executable('test_' + name, 'test_' + name + '.c', dependencies: [test_support, fs]),
    suite: 'unit',
    timeout: 300,
  )
endforeach
