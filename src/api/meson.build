api_deps = [nir_dep, spirv_dep, link_dep, backend_deps]
api_sources = files(
  'backends.cpp',
  'compile.cpp',
  'container.cpp',
  'devices.cpp',
  'launch_description.cpp',
  'stress.cpp',
)
foreach backend : backends
  api_sources += files('launch' / backend + '.cpp')
endforeach
libapi = static_library('api', api_sources, include_directories: public_inc, dependencies: api_deps,
                        override_options: unity)
api_dep = declare_dependency(link_with: libapi, dependencies: api_deps)

libc_api = static_library('c_api', files('c_api.cpp', 'c_pipeline.cpp', 'launch/numbers.cpp'),
                          include_directories: public_inc, dependencies: api_dep,
                          build_by_default: not is_inside_mesa)
c_api_dep = declare_dependency(link_with: libc_api, include_directories: public_inc, dependencies: api_dep)
api_link_args = '-Wl,--version-script=' + meson.current_source_dir() / 'exports.map'

if not get_option('glslang').disabled()
  unit_tests += {'api': {'sources': files('tests/c_api_test.cpp'), 'dependencies': [c_api_dep, glsl_dep, threads_dep]}}
endif
unit_tests += {'passes': {'sources': files('tests/pass_text_test.cpp'), 'dependencies': api_dep}}
