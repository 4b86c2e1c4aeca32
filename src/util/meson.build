fmt_dep = dependency('fmt', include_type: 'system')
libutil = static_library('util', files('error.cpp', 'file.cpp', 'half.cpp', 'hash_index.cpp', 'input_guard.cpp',
                                       'loop_nest.cpp', 'pool_vector.cpp', 'socket.cpp', 'text.cpp'),
                         include_directories: src_inc, dependencies: fmt_dep, override_options: unity)
util_dep = declare_dependency(link_with: libutil, include_directories: src_inc, dependencies: fmt_dep)

# Usage: command: [render_template, '@INPUT@', '@OUTPUT@'], with input: [TEMPLATE.mako, TABLE.py, ...].
render_template = [python, '-B', files('render_template.py')]

unit_tests += {'util': {'sources': files('tests/pool_vector_test.cpp', 'tests/util_test.cpp'),
                        'dependencies': [util_dep, threads_dep]}}
