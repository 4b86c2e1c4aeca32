rdna_tables = files('formats.py', 'memory_opcodes.py', 'opcode_table.py', 'opcodes.py', 'rdna3_opcodes.py')
rdna_generated = {}
foreach name : ['rdna_opcodes.h', 'rdna_build.h', 'rdna_tables.cpp']
  rdna_generated += {name: custom_target(name, input: [name + '.mako', rdna_tables], output: name,
                                         command: [render_template, '@INPUT@', '@OUTPUT@'])}
endforeach
rdna_headers = [rdna_generated['rdna_opcodes.h'], rdna_generated['rdna_build.h']]

librdna_isa = static_library('rdna_isa',
                             files('codec.cpp', 'dual.cpp', 'estimate.cpp', 'hazards.cpp', 'instr.cpp', 'parse.cpp',
                                   'print.cpp', 'syntax.cpp', 'validate.cpp', 'wait_rules.cpp'),
                             rdna_headers, rdna_generated['rdna_tables.cpp'], dependencies: util_dep,
                             override_options: unity)
rdna_isa_dep = declare_dependency(link_with: librdna_isa, sources: rdna_headers, dependencies: util_dep)
