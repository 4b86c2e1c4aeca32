libir3 = static_library('ir3',
                        files('backend.cpp', 'context.cpp', 'emit.cpp', 'explain.cpp',
                              'hoist_to_preamble.cpp', 'legalize.cpp',
                              'lower_geometry.cpp', 'lower_memory.cpp', 'lower_precision.cpp', 'lower_subgroups.cpp',
                              'lower_system.cpp', 'machine.cpp', 'peephole.cpp', 'select_alu.cpp', 'select_flow.cpp',
                              'select_io.cpp', 'select_memory.cpp', 'select_operands.cpp', 'select_texture.cpp',
                              'statistics.cpp'),
                        dependencies: [adreno_isa_dep, nir_dep, mir_dep, link_dep])
ir3_dep = declare_dependency(link_with: libir3, dependencies: [adreno_isa_dep, nir_dep, mir_dep, link_dep])
backend_deps += ir3_dep
