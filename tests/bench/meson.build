# The programs that benchmarks run: bench.program('NAME') is NAME.c.
programs = []
foreach name : [
  'cells',
]
  programs += executable(name, name + '.c', dependencies: engine)
endforeach
alias_target('benchmarks', programs)
