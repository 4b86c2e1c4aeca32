runtime_sources = files(
  'blend.cpp',
  'clipper.cpp',
  'compressed.cpp',
  'counters.cpp',
  'coverage.cpp',
  'etc2.cpp',
  'format.cpp',
  'format_names.cpp',
  'framebuffer.cpp',
  'level_of_detail.cpp',
  'memory.cpp',
  'planes.cpp',
  'primitive.cpp',
  'rasterizer.cpp',
  'sample.cpp',
  'setup.cpp',
  'texture.cpp',
  'worker_pool.cpp',
)
# Nothing reads the floating-point exception flags, and minding them would keep loops over lanes from vectorising.
libruntime = static_library('runtime', runtime_sources, cpp_args: ['-ftree-vectorize', '-fno-trapping-math'],
                            dependencies: [util_dep, threads_dep])
runtime_dep = declare_dependency(link_with: libruntime, dependencies: [util_dep, threads_dep])

unit_tests += {'runtime': {
  'sources': files('tests/coverage_test.cpp', 'tests/fragment_ops_test.cpp', 'tests/memory_test.cpp',
                   'tests/rasterizer_test.cpp', 'tests/texture_lanes_test.cpp', 'tests/texture_test.cpp',
                   'tests/worker_pool_test.cpp'),
  'dependencies': runtime_dep,
}}
