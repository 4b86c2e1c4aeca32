qpu_opcodes_h = custom_target(input: ['opcodes.h.mako', 'isa.py'], output: 'opcodes.h',
                              command: [render_template, '@INPUT@', '@OUTPUT@'])
qpu_tables_cpp = custom_target(input: ['tables.cpp.mako', 'isa.py'], output: 'tables.cpp',
                               command: [render_template, '@INPUT@', '@OUTPUT@'])

libqpu = static_library('qpu', qpu_opcodes_h, qpu_tables_cpp,
                        files('decode.cpp', 'device.cpp', 'effects.cpp', 'encode.cpp', 'estimate.cpp', 'parse.cpp',
                              'print.cpp', 'validate.cpp'),
                        dependencies: util_dep, override_options: unity)
qpu_dep = declare_dependency(link_with: libqpu, sources: qpu_opcodes_h, dependencies: util_dep)

if get_option('tests')
  executable('qpu-check-listings', 'tests/check_listings.cpp', dependencies: qpu_dep)
endif
unit_tests += {'qpu': {'sources': files('tests/coding_test.cpp', 'tests/validate_test.cpp'), 'dependencies': qpu_dep}}
