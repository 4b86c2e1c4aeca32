libqpusim = static_library('qpusim',
                           files('arithmetic.cpp', 'dispatch.cpp', 'flags.cpp', 'make_steps.cpp', 'pixels.cpp',
                                 'program.cpp', 'texture_request.cpp', 'thread.cpp', 'thread_alu.cpp', 'tmu.cpp',
                                 'tmu_texture.cpp', 'value.cpp', 'vpm.cpp'),
                           cpp_args: lane_loop_args, dependencies: [qpu_dep, runtime_dep],
                           build_by_default: not is_inside_mesa)
qpu_simulator_dep = declare_dependency(link_with: libqpusim, dependencies: [qpu_dep, runtime_dep])
simulator_deps += qpu_simulator_dep

unit_tests += {'qpu-simulator': {
  'sources': files('tests/arithmetic_test.cpp', 'tests/compute_test.cpp', 'tests/graphics_test.cpp'),
  'dependencies': qpu_simulator_dep,
}}
