# The tests of the driver use this too, so it is built without the command line as well.
shader_test_sources = files(
  'attributes.cpp',
  'bindings.cpp',
  'commands.cpp',
  'file.cpp',
  'probes.cpp',
  'requirements.cpp',
  'run.cpp',
  'textures.cpp',
  'uniforms.cpp',
  'values.cpp',
  'variants.cpp',
)
shader_test_deps = [driver_dep, glsl_dep]
libshader_test = static_library('shader_test', shader_test_sources, dependencies: shader_test_deps)
shader_test_dep = declare_dependency(link_with: libshader_test, dependencies: shader_test_deps)
