checks = static_library(
  'checks',
  files('index_check.c', 'past_check.c', 'subject.c'),
  dependencies: test_support,
)

foreach name, suites : {
  'change_time': ['unit'],
  'clock': ['unit'],
  'deadlines': ['unit'],
  'file': ['unit', 'threads'],
  'history': ['unit'],
  'isolation': ['unit', 'threads'],
  'manifest': ['unit'],
  'memstore': ['unit'],
  'model': ['unit', 'threads'],
  'model_threads': ['unit', 'threads'],
  'pins': ['unit', 'threads'],
  'preparation': ['unit', 'threads'],
  'raw': ['unit'],
  'recovery': ['unit', 'threads'],
  'store': ['unit'],
  'upkeep': ['unit'],
  'versions': ['unit', 'threads'],
}
  test(
    'local_' + name,
    executable(
      'test_' + name,
      'test_' + name + '.c',
      link_with: checks,
      dependencies: test_support,
    ),
    suite: suites,
    timeout: 600,
  )
endforeach
