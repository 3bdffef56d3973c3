# These need the cluster that ROWFS_CLUSTER names, so test_programs.py runs them, not meson.
foreach name : [
  'histories',
  'store',
]
  executable('test_' + name, 'test_' + name + '.c', 'cluster.c', dependencies: test_support)
endforeach
