spirv_headers_dep = dependency('SPIRV-Headers')
spirv_grammar = spirv_headers_dep.get_variable('includedir') / 'spirv/unified1/spirv.core.grammar.json'
spirv_names = custom_target('spirv_names.cpp', input: ['names.cpp.mako', spirv_grammar], output: 'names.cpp',
                            command: [render_template, '@INPUT@', '@OUTPUT@'])
spirv_tools_dep = get_option('glslang').disabled() ? [] : dependency('SPIRV-Tools')

spirv_sources = files(
  'alu.cpp',
  'amd_instructions.cpp',
  'atomics.cpp',
  'binary.cpp',
  'built_ins.cpp',
  'capabilities.cpp',
  'composite.cpp',
  'constant_tables.cpp',
  'constants.cpp',
  'control_flow.cpp',
  'debug_info.cpp',
  'derivatives.cpp',
  'float_controls.cpp',
  'feedback.cpp',
  'forwarding_builder.cpp',
  'functions.cpp',
  'glsl_std_450.cpp',
  'graphics_stages.cpp',
  'image.cpp',
  'inspect.cpp',
  'integer_functions.cpp',
  'io.cpp',
  'io_declarations.cpp',
  'matrix.cpp',
  'memory.cpp',
  'merge_arrays.cpp',
  'pointers.cpp',
  'preamble.cpp',
  'reader.cpp',
  'reflection.cpp',
  'shared_memory.cpp',
  'subgroup.cpp',
  'switch.cpp',
  'synchronization.cpp',
  'trigonometry.cpp',
  'types.cpp',
  'validate.cpp',
  'variable_pointers.cpp',
  'variables.cpp',
)

libspirv = static_library('spirv', spirv_sources, spirv_names,
                          dependencies: [nir_dep, spirv_headers_dep, spirv_tools_dep], override_options: unity)
spirv_dep = declare_dependency(link_with: libspirv, dependencies: nir_dep)
