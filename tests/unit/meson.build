subdir('engine')
subdir('hbase')
