# Tests that run code, most of them through .shader_test files.
unit_tests += {'driver': {'sources': files('interpreter_test.cpp', 'multisample_test.cpp',
                                             'precision_test.cpp',
                                            'shader_test_test.cpp', 'stored_test.cpp'),
                          'dependencies': shader_test_dep}}
if not get_option('glslang').disabled()
  unit_tests += {'regressions': {'sources': files('draw_test.cpp', 'regressions_test.cpp', 'runner_test.cpp',
                                                  'stages_test.cpp'),
                                 'dependencies': shader_test_dep}}
endif
if 'amd' in backends
  unit_tests += {'rdna-compiler': {'sources': [rdna_compiler_tests, files('../rdna/tests/staged_images_test.cpp')],
                                   'dependencies': shader_test_dep}}
endif
if 'broadcom' in backends and get_option('tests')
  executable('v3d-check-mesa-draws', '../v3d/tests/check_mesa_draws.cpp', 'compare_draws.cpp',
             dependencies: shader_test_dep, override_options: ['optimization=0'])
  unit_tests += {'v3d-stages': {'sources': files('../v3d/tests/geometry_test.cpp', '../v3d/tests/image_test.cpp',
                                                 '../v3d/tests/last_switch_test.cpp', '../v3d/tests/launch_test.cpp',
                                                 '../v3d/tests/limits_test.cpp',
                                                 '../v3d/tests/vulkan_features_test.cpp'),
                                'dependencies': shader_test_dep}}
endif
if 'gallium' in backends
  unit_tests += {'tgsi': {'dependencies': shader_test_dep, 'sources': [gallium_tests, files('tgsi_test.cpp')]}}
endif
if 'freedreno' in backends and get_option('tests')
  executable('a630-check-mesa-draws', '../a6xx/tests/check_mesa_draws.cpp', 'compare_draws.cpp',
             dependencies: shader_test_dep, override_options: ['optimization=0'])
  unit_tests += {'ir3': {'sources': [ir3_tests, files('compare_draws.cpp')],
                         'dependencies': shader_test_dep}}
endif
