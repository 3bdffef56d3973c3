# Built as users build them, from the installed header alone, so that they cannot fall behind it.
foreach name : ['audit', 'stddev']
  shared_module(
    name,
    name + '.c',
    name_prefix: '',
    include_directories: coprocessor_header_folder,
    dependencies: cc.find_library('m', required: false),
  )
endforeach
