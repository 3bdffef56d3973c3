fixture = static_library('fixture', 'fixture.c', dependencies: test_support)

foreach name : [
  'indexes',
  'observers',
  'random',
  'words',
]
  test(
    'layers_' + name,
    executable('test_' + name, 'test_' + name + '.c', link_with: fixture, dependencies: test_support),
    suite: 'unit',
    timeout: 300,
  )
endforeach
