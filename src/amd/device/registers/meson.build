register_inputs = files('register_json.py', mesa_source / 'src/amd/registers/gfx103.json',
                        mesa_source / 'src/amd/registers/gfx11.json')
amd_device_headers += custom_target(input: ['fields.h.mako', register_inputs], output: 'fields.h',
                                    command: [render_template, '@INPUT@', '@OUTPUT@'])
amd_device_sources += custom_target(input: ['names.cpp.mako', register_inputs], output: 'names.cpp',
                                    command: [render_template, '@INPUT@', '@OUTPUT@'])
amd_device_sources += files('registers.cpp')
amd_device_tests += files('tests/registers_test.cpp')
