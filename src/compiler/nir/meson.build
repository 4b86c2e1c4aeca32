nir_generated_headers = []
nir_generated_sources = []
foreach name : ['opcodes.h', 'builder_methods.inc']
  nir_generated_headers += custom_target(name, input: [name + '.mako', 'opcodes.py'], output: name,
                                         command: [render_template, '@INPUT@', '@OUTPUT@'])
endforeach
foreach name : ['op_info.cpp', 'evaluate.cpp']
  nir_generated_sources += custom_target(name, input: [name + '.mako', 'opcodes.py'], output: name,
                                         command: [render_template, '@INPUT@', '@OUTPUT@'])
endforeach

nir_sources = files(
  'value_table.cpp',
)

libnir = static_library('nir', nir_sources, nir_generated_headers, nir_generated_sources, dependencies: util_dep)
nir_dep = declare_dependency(link_with: libnir, sources: nir_generated_headers, dependencies: util_dep)
