adapter_libraries += static_library('mesa_v3d', files(
  'compile.cpp',
  'debug.cpp',
  'driver_abi.cpp',
  'import_fragment.cpp',
  'import_shader.cpp',
  'import_vertex.cpp',
  'logic_op.cpp',
  'null_pointers.cpp',
  'pack_texels.cpp',
  'prog_data.cpp',
  'report.cpp',
), cpp_args: '-DHAVE_TEPUI', # or Mesa's V3D header would define the switch's functions away
   dependencies: [mesa_import_dep, mesa_switch_dep, v3d_compiler_dep], override_options: unity)
