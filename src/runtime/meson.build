libruntime = static_library('runtime', files('counters.cpp', 'format.cpp', 'memory.cpp', 'sample.cpp', 'texture.cpp'),
                            dependencies: util_dep)
runtime_dep = declare_dependency(link_with: libruntime, dependencies: util_dep)

unit_tests += {'runtime': {'sources': files('tests/memory_test.cpp', 'tests/texture_test.cpp'),
                           'dependencies': runtime_dep}}
