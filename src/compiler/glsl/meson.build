if get_option('glslang').disabled()
  libglsl = static_library('glsl', files('offered_extensions.cpp', 'stage_names.cpp', 'without_glslang.cpp'),
                           dependencies: util_dep)
else
  # glslang describes itself to CMake. Debian 12's copy is described to pkg-config, where the generator is "spirv".
  glslang_deps = dependency('glslang', method: 'cmake', version: '>= 13', required: false,
                            modules: ['glslang::SPIRV', 'glslang::glslang', 'glslang::glslang-default-resource-limits'])
  if not glslang_deps.found()
    # glslang links SPIRV-Tools, so the copy to take is the one that is installed beside it.
    spirv_pc = dependency('spirv', method: 'pkg-config', required: false)
    libraries = ['glslang-default-resource-limits']
    glslang_deps = [spirv_tools_dep]
    if spirv_pc.found() and spirv_pc.get_variable('prefix') == spirv_tools_dep.get_variable('prefix')
      glslang_deps += spirv_pc
    else
      libraries += ['SPIRV', 'glslang']
    endif
    foreach name : libraries
      glslang_deps += meson.get_compiler('cpp').find_library(name, dirs: spirv_tools_dep.get_variable('libdir'))
    endforeach
  endif
  glsl_sources = files(
    'child_process.cpp',
    'compile.cpp',
    'extensions.cpp',
    'glslang_calls.cpp',
    'hlsl.cpp',
    'includer.cpp',
    'macro_growth.cpp',
    'module_writer.cpp',
    'offered_extensions.cpp',
    'preprocess.cpp',
    'repair.cpp',
    'stage_names.cpp',
    'tokens.cpp',
    'translate.cpp',
    'version.cpp',
    'whole_stage.cpp',
  )
  rewrite_sources = files(
    'rewrite/added_built_ins.cpp',
    'rewrite/bindless.cpp',
    'rewrite/bit_functions.cpp',
    'rewrite/built_in_functions.cpp',
    'rewrite/calls.cpp',
    'rewrite/constants.cpp',
    'rewrite/declarations.cpp',
    'rewrite/expressions.cpp',
    'rewrite/large_constants.cpp',
    'rewrite/qualifiers.cpp',
    'rewrite/statements.cpp',
    'rewrite/subroutines.cpp',
    'rewrite/types.cpp',
    'rewrite/workarounds.cpp',
  )
  libglsl = static_library('glsl', glsl_sources, rewrite_sources, nir_generated_headers,
                           cpp_args: '-DENABLE_HLSL', # or glslang's header hides those functions
                           dependencies: [util_dep, glslang_deps, spirv_headers_dep, threads_dep])
endif
glsl_dep = declare_dependency(link_with: libglsl, dependencies: util_dep)
