subdir('engine')
subdir('hbase')
subdir('import')
