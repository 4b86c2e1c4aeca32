adreno_core_sources = files('arithmetic.cpp', 'chain.cpp', 'dispatch.cpp', 'execute_alu.cpp', 'execute_consts.cpp',
                            'execute_memory.cpp', 'execute_quads.cpp', 'execute_texture.cpp', 'lanes.cpp',
                            'program.cpp', 'registers.cpp', 'scoreboard.cpp', 'state.cpp', 'wave.cpp')
adreno_texture_sources = files('descriptor_writer.cpp', 'descriptors.cpp', 'formats.cpp', 'image.cpp',
                               'surface.cpp', 'texture_unit.cpp')
libadreno_simulator = static_library('adreno_simulator', adreno_core_sources, adreno_texture_sources,
                                     cpp_args: lane_loop_args, dependencies: [adreno_isa_dep, runtime_dep],
                                     build_by_default: not is_inside_mesa)
adreno_simulator_dep = declare_dependency(link_with: libadreno_simulator, dependencies: [adreno_isa_dep, runtime_dep])
simulator_deps += adreno_simulator_dep

unit_tests += {'adreno-simulator': {'sources': files('tests/instructions_test.cpp', 'tests/later_chips_test.cpp',
                                                     'tests/simulator_test.cpp'),
                                    'dependencies': adreno_simulator_dep}}
