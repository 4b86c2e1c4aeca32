librdna_compiler = static_library('rdna_compiler', files(
  'assemble.cpp',
  'backend.cpp',
  'emitter.cpp',
  'exec_mask.cpp',
  'expand_cross_lane.cpp',
  'explain.cpp',
  'homes.cpp',
  'insert_waits.cpp',
  'lower.cpp',
  'lower_geometry.cpp',
  'lower_to_hardware.cpp',
  'optimize_neighbours.cpp',
  'rotate_loops.cpp',
  'scalar_data.cpp',
  'select.cpp',
  'select_condition.cpp',
  'select_float.cpp',
  'select_flow.cpp',
  'select_half.cpp',
  'select_image.cpp',
  'select_integer.cpp',
  'select_io.cpp',
  'select_memory.cpp',
  'select_scalar.cpp',
  'select_stage.cpp',
  'select_subgroup.cpp',
  'statistics.cpp',
  'target.cpp',
), dependencies: [rdna_isa_dep, nir_dep, mir_dep])
backend_deps += declare_dependency(link_with: librdna_compiler, dependencies: [rdna_isa_dep, nir_dep, mir_dep])

# They run what they compile, so src/driver makes the program.
rdna_compiler_tests = files('tests/compiler_test.cpp', 'tests/conventions_test.cpp', 'tests/limits_test.cpp')
