amd_device_sources += files('draw_engine.cpp', 'geometry.cpp', 'legacy_stages.cpp', 'output_state.cpp',
                            'pixel_stage.cpp', 'primitive_stage.cpp', 'setup_state.cpp', 'stages.cpp',
                            'tessellation.cpp')
amd_device_tests += files('tests/draw_test.cpp')
