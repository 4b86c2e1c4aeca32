runtime_sources = files(
  'blend.cpp',
  'clipper.cpp',
  'compressed.cpp',
  'counters.cpp',
  'coverage.cpp',
  'draw/assembly.cpp',
  'draw/attachment_access.cpp',
  'draw/band.cpp',
  'draw/color_output.cpp',
  'draw/depth_output.cpp',
  'draw/fragments.cpp',
  'draw/renderer.cpp',
  'draw/shapes.cpp',
  'draw/short_cuts.cpp',
  'etc2.cpp',
  'format.cpp',
  'format_names.cpp',
  'level_of_detail.cpp',
  'memory.cpp',
  'planes.cpp',
  'primitive.cpp',
  'sample.cpp',
  'tessellator.cpp',
  'texture.cpp',
  'worker_pool.cpp',
)
# A loop over the 16 lanes should become a few vector instructions, with no loop left. That cannot happen while it minds
# the floating-point exception flags, which nothing reads, or has the bounds checks that newer Mesons turn on.
lane_loop_args = meson.get_compiler('cpp').get_supported_arguments(
  '-ftree-vectorize', '-fno-trapping-math', '-fpeel-loops', '-U_GLIBCXX_ASSERTIONS')
libruntime = static_library('runtime', runtime_sources, cpp_args: lane_loop_args,
                            dependencies: [util_dep, threads_dep], build_by_default: not is_inside_mesa)
runtime_dep = declare_dependency(link_with: libruntime, dependencies: [util_dep, threads_dep])

# For the simulated GPUs' mutating builds.
mutant_runner_sources = files('tests/mutant_runner.cpp')

unit_tests += {'runtime': {
  'sources': files('tests/clipper_test.cpp', 'tests/coverage_test.cpp', 'tests/fragment_ops_test.cpp',
                   'tests/memory_test.cpp', 'tests/texture_lanes_test.cpp',
                   'tests/tessellator_test.cpp', 'tests/texture_test.cpp', 'tests/worker_pool_test.cpp',
                   'tests/renderer_test.cpp'),
  'dependencies': runtime_dep,
}}
