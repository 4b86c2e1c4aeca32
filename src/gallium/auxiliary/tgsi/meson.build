tgsi_generated = {}
foreach name : ['opcodes.h', 'opcode_info.cpp']
  tgsi_generated += {name: custom_target('tgsi-' + name, input: [name + '.mako', 'opcodes.py'], output: name,
                                         command: [render_template, '@INPUT@', '@OUTPUT@'])}
endforeach

libtgsi = static_library('tgsi', files('chip_features.cpp', 'chip_limits.cpp', 'parse.cpp', 'print.cpp',
                                       'program.cpp'),
                         tgsi_generated['opcodes.h'], tgsi_generated['opcode_info.cpp'], dependencies: util_dep,
                         override_options: unity)
tgsi_dep = declare_dependency(link_with: libtgsi, sources: tgsi_generated['opcodes.h'], dependencies: util_dep)

libtgsi_machine = static_library('tgsi_machine', files('machine.cpp', 'machine_operands.cpp', 'machine_resources.cpp'),
                                 dependencies: [tgsi_dep, runtime_dep], build_by_default: not is_inside_mesa)
tgsi_machine_dep = declare_dependency(link_with: libtgsi_machine, dependencies: [tgsi_dep, runtime_dep])
