libadreno_simulator = static_library('adreno_simulator',
                                     files('dispatch.cpp', 'execute_alu.cpp', 'execute_memory.cpp',
                                           'execute_texture.cpp', 'formats.cpp', 'image.cpp', 'scoreboard.cpp',
                                           'state.cpp', 'surface.cpp', 'wave.cpp'),
                                     dependencies: [adreno_isa_dep, runtime_dep])
adreno_simulator_dep = declare_dependency(link_with: libadreno_simulator, dependencies: [adreno_isa_dep, runtime_dep])
simulator_deps += adreno_simulator_dep

unit_tests += {'adreno-simulator': {'sources': files('tests/simulator_test.cpp'), 'dependencies': adreno_simulator_dep}}
