foreach name, suites : {
  'model': ['unit', 'threads'],
}
  test(
    'local_' + name,
    executable('test_' + name, 'test_' + name + '.c', dependencies: test_support),
    suite: suites,
    timeout: 600,
  )
endforeach
