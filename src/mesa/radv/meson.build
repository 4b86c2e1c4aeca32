radv_includes = []
foreach folder : ['src/amd', 'src/amd/common', 'src/amd/common/nir', 'src/amd/compiler']
  radv_includes += ['-isystem' + mesa_build / folder, '-isystem' + mesa_source / folder]
endforeach
adapter_libraries += static_library('mesa_radv', files(
  'binary.cpp',
  'compile.cpp',
  'import_alu.cpp',
  'import_buffers.cpp',
  'import_images.cpp',
  'import_lanes.cpp',
  'import_program.cpp',
  'tidy.cpp',
  'widen_loads.cpp',
), cpp_args: radv_includes, dependencies: [mesa_import_dep, mesa_switch_dep, rdna_compiler_dep], override_options: unity)
