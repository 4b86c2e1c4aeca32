libv3d_compiler = static_library('v3d_compiler', files(
  'backend.cpp',
  'check_packing.cpp',
  'expand.cpp',
  'explain.cpp',
  'ladder.cpp',
  'layout.cpp',
  'lower_io.cpp',
  'lower_outputs.cpp',
  'lower_resources.cpp',
  'lower_texels.cpp',
  'machine.cpp',
  'pack.cpp',
  'pack_order.cpp',
  'pack_values.cpp',
  'pack_words.cpp',
  'schedule_callbacks.cpp',
  'select.cpp',
  'select_alu.cpp',
  'select_conditions.cpp',
  'select_control.cpp',
  'select_io.cpp',
  'select_memory.cpp',
  'select_texture.cpp',
  'shader_facts.cpp',
  'statistics.cpp',
  'steps.cpp',
  'switches.cpp',
), dependencies: [nir_dep, mir_dep, qpu_dep])
v3d_compiler_dep = declare_dependency(link_with: libv3d_compiler, dependencies: [nir_dep, mir_dep, qpu_dep])
backend_deps += v3d_compiler_dep

unit_tests += {'v3d-ladder': {'sources': files('tests/ladder_test.cpp', 'tests/packing_test.cpp'),
                              'dependencies': v3d_compiler_dep}}
