if get_option('glslang').disabled()
  libglsl = static_library('glsl', files('stage_names.cpp', 'without_glslang.cpp'), dependencies: util_dep)
else
  # glslang's SPIR-V generator is the package that it calls "spirv".
  glslang_deps = [dependency('spirv'), meson.get_compiler('cpp').find_library('glslang-default-resource-limits')]
  libglsl = static_library('glsl', files('compile.cpp', 'includer.cpp', 'large_stack.cpp', 'macro_growth.cpp',
                                         'repair.cpp', 'stage_names.cpp', 'struct_growth.cpp'),
                           dependencies: [util_dep, glslang_deps, spirv_headers_dep, threads_dep])
endif
glsl_dep = declare_dependency(link_with: libglsl, dependencies: util_dep)
