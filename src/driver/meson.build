driver_sources = files(
  'device.cpp',
  'executor.cpp',
  'image_shape.cpp',
  'launch.cpp',
  'nir/executor.cpp',
  'nir/wave.cpp',
  'nir/wave_memory.cpp',
  'nir/wave_subgroup.cpp',
  'nir/wave_texture.cpp',
  'program.cpp',
  'shader_test/attributes.cpp',
  'shader_test/bindings.cpp',
  'shader_test/commands.cpp',
  'shader_test/file.cpp',
  'shader_test/probes.cpp',
  'shader_test/requirements.cpp',
  'shader_test/run.cpp',
  'shader_test/textures.cpp',
  'shader_test/uniforms.cpp',
  'shader_test/values.cpp',
  'shader_test/variants.cpp',
)
if 'broadcom' in backends
  driver_sources += files('v3d/executor.cpp', 'v3d/fragment.cpp', 'v3d/geometry.cpp', 'v3d/positions.cpp',
                          'v3d/shader.cpp')
endif
if 'gallium' in backends
  driver_sources += files('tgsi/executor.cpp', 'tgsi/shader.cpp')
endif
if 'amd' in backends
  driver_sources += files('rdna/bound_shader.cpp', 'rdna/executor.cpp')
endif
if 'freedreno' in backends
  driver_sources += files('a6xx/executor.cpp', 'a6xx/stage.cpp')
endif

driver_deps = [api_dep, glsl_dep, runtime_dep, simulator_deps]
libdriver = static_library('driver', driver_sources, dependencies: driver_deps)
driver_dep = declare_dependency(link_with: libdriver, dependencies: driver_deps)

unit_tests += {'driver': {'sources': files('tests/interpreter_test.cpp', 'tests/multisample_test.cpp',
                                             'tests/precision_test.cpp',
                                            'tests/shader_test_test.cpp', 'tests/stored_test.cpp'),
                          'dependencies': driver_dep}}
if not get_option('glslang').disabled()
  unit_tests += {'regressions': {'sources': files('tests/regressions_test.cpp'), 'dependencies': driver_dep}}
endif
if 'amd' in backends
  unit_tests += {'rdna-compiler': {'sources': rdna_compiler_tests, 'dependencies': driver_dep}}
endif
if 'broadcom' in backends and get_option('tests')
  executable('v3d-check-mesa-draws', 'v3d/tests/check_mesa_draws.cpp', 'tests/compare_draws.cpp',
             dependencies: driver_dep, override_options: ['optimization=0'])
  unit_tests += {'v3d-stages': {'sources': files('v3d/tests/geometry_test.cpp', 'v3d/tests/image_test.cpp',
                                                 'v3d/tests/last_switch_test.cpp', 'v3d/tests/launch_test.cpp',
                                                 'v3d/tests/limits_test.cpp',
                                                 'v3d/tests/vulkan_features_test.cpp'),
                                'dependencies': driver_dep}}
endif
if 'gallium' in backends
  unit_tests += {'tgsi': {'dependencies': driver_dep, 'sources': [gallium_tests, files('tests/tgsi_test.cpp')]}}
endif
if 'freedreno' in backends and get_option('tests')
  executable('a630-check-mesa-draws', 'a6xx/tests/check_mesa_draws.cpp', 'tests/compare_draws.cpp',
             dependencies: driver_dep, override_options: ['optimization=0'])
  unit_tests += {'ir3': {'sources': [ir3_tests, files('tests/compare_draws.cpp')],
                         'dependencies': driver_dep}}
endif
