mesa_import_sources = files(
  'alu.cpp',
  'control_flow.cpp',
  'direct_bind.cpp',
  'direct_read.cpp',
  'importer.cpp',
  'intrinsics.cpp',
  'io.cpp',
  'memory.cpp',
  'textures.cpp',
  'tidy_nir.cpp',
  'variables.cpp',
)

libmesa_import = static_library('mesa_import', mesa_import_sources, dependencies: [api_dep, mesa_headers_dep],
                                include_directories: switch_inc,
                                override_options: unity)
mesa_import_dep = declare_dependency(link_with: [libmesa_import, libmesa_switch],
                                     dependencies: [api_dep, mesa_headers_dep])

if is_beside_mesa
  mesa_nir_archives = [mesa_build / 'src/compiler/nir/libnir.a', mesa_build / 'src/compiler/libcompiler.a']
  unit_tests += {'mesa-import': {'sources': files('tests/importer_test.cpp'), 'dependencies': [
    mesa_import_dep, declare_dependency(link_args: mesa_nir_archives), mesa_util_dep]}}
endif
