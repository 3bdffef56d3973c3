cmocka = dependency('cmocka', required: get_option('tests'))
if not cmocka.found()
  subdir_done()
endif

subdir('support')
subdir('unit')
subdir('fault')
subdir('fuzz')
subdir('hbase')
subdir('bench')
