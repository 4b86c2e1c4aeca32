# The tests of the driver use this too, so it is built without the command line as well.
shader_test_sources = files(
  'active_resources.cpp',
  'attributes.cpp',
  'bindings.cpp',
  'built_in_state.cpp',
  'command_patterns.cpp',
  'commands.cpp',
  'draws.cpp',
  'file.cpp',
  'framebuffers.cpp',
  'modules.cpp',
  'probes.cpp',
  'queries.cpp',
  'requirements.cpp',
  'run.cpp',
  'spirv_sections.cpp',
  'texture_patterns.cpp',
  'textures.cpp',
  'uniforms.cpp',
  'values.cpp',
  'variants.cpp',
)
shader_test_deps = [driver_dep, glsl_dep, arb_dep]
libshader_test = static_library('shader_test', shader_test_sources,
                                dependencies: [shader_test_deps, spirv_headers_dep, spirv_tools_dep])
shader_test_dep = declare_dependency(link_with: libshader_test, dependencies: shader_test_deps)
