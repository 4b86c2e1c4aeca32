mesa_import_sources = files(
  'alu.cpp',
  'control_flow.cpp',
  'importer.cpp',
  'intrinsics.cpp',
  'io.cpp',
  'memory.cpp',
  'textures.cpp',
  'tidy_nir.cpp',
  'variables.cpp',
)

libmesa_import = static_library('mesa_import', mesa_import_sources, dependencies: [api_dep, mesa_headers_dep],
                                override_options: unity)
mesa_import_dep = declare_dependency(link_with: libmesa_import, dependencies: [api_dep, mesa_headers_dep])
