foreach name : [
  'words',
]
  test(
    name,
    executable('test_' + name, 'test_' + name + '.c', dependencies: test_support),
    suite: 'unit',
    timeout: 300,
  )
endforeach
