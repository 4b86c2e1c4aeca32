libir3 = static_library('ir3',
                        files('backend.cpp', 'capabilities.cpp', 'chips.cpp',
                              'complete_preamble.cpp', 'context.cpp', 'emit.cpp',
                              'explain.cpp', 'flush_denormals.cpp', 'hoist_to_preamble.cpp', 'legalize.cpp',
                              'lower_bindings.cpp', 'lower_geometry.cpp', 'lower_offsets.cpp', 'lower_precision.cpp',
                              'lower_subgroups.cpp', 'lower_system.cpp', 'lower_tessellation.cpp', 'machine.cpp',
                              'occupancy.cpp', 'peephole.cpp', 'pipeline.cpp', 'select_alu.cpp',
                              'select_extensions.cpp', 'select_flow.cpp', 'select_io.cpp', 'select_memory.cpp',
                              'select_operands.cpp', 'select_subgroup.cpp', 'select_texture.cpp', 'statistics.cpp',
                              'uniform_uploads.cpp', 'unnest_control_flow.cpp'),
                        dependencies: [adreno_isa_dep, codegen_dep, link_dep], override_options: unity)
ir3_dep = declare_dependency(link_with: libir3, dependencies: [adreno_isa_dep, codegen_dep, link_dep])
backend_deps += ir3_dep

# They need the driver, so its folder builds them.
ir3_tests = files('tests/backend_test.cpp', 'tests/conventions_test.cpp', 'tests/features_test.cpp',
                  'tests/hardware_test.cpp', 'tests/later_chips_test.cpp', 'tests/limits_test.cpp')
