# These tests write their shaders in GLSL and run them on the reference interpreter, so they come after the driver.
unit_tests += {'front': {'dependencies': [shader_test_dep, spirv_tools_dep], 'sources': files(
  '../glsl/tests/child_process_test.cpp',
  '../glsl/tests/glsl_test.cpp',
  '../glsl/tests/extensions_test.cpp',
  '../glsl/tests/large_constants_test.cpp',
  '../glsl/tests/rewrite_test.cpp',
  '../glsl/tests/version_test.cpp',
  '../link/tests/link_test.cpp',
  '../link/tests/pipeline_test.cpp',
  '../link/tests/rules_test.cpp',
  '../nir/tests/lower_types_test.cpp',
  '../spirv/tests/bad_input_test.cpp',
  '../spirv/tests/control_flow_test.cpp',
  '../spirv/tests/extensions_test.cpp',
  '../spirv/tests/interface_test.cpp',
  '../spirv/tests/values_test.cpp',
  'harness.cpp',
)}}
