mesa_ir3_includes = []
foreach folder : ['src/freedreno', 'src/freedreno/common', 'src/freedreno/ir3']
  mesa_ir3_includes += '-isystem' + mesa_source / folder
endforeach

adapter_libraries += static_library('mesa_ir3', files('compile.cpp', 'describe.cpp', 'disassembler.cpp',
                                                      'import_shader.cpp', 'report.cpp'),
  cpp_args: mesa_ir3_includes, dependencies: [mesa_import_dep, mesa_switch_dep, ir3_dep], override_options: unity)

if is_beside_mesa
  subdir('tests')
endif
