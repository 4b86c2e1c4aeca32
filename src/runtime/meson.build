runtime_sources = files(
  'counters.cpp',
  'format.cpp',
  'format_names.cpp',
  'framebuffer.cpp',
  'memory.cpp',
  'primitive.cpp',
  'rasterizer.cpp',
  'sample.cpp',
  'setup.cpp',
  'texture.cpp',
  'worker_pool.cpp',
)
libruntime = static_library('runtime', runtime_sources, dependencies: [util_dep, threads_dep])
runtime_dep = declare_dependency(link_with: libruntime, dependencies: [util_dep, threads_dep])

unit_tests += {'runtime': {
  'sources': files('tests/memory_test.cpp', 'tests/rasterizer_test.cpp', 'tests/texture_test.cpp',
                   'tests/worker_pool_test.cpp'),
  'dependencies': runtime_dep,
}}
