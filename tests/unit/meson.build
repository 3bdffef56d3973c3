subdir('engine')
subdir('hbase')
subdir('import')
subdir('insight')
