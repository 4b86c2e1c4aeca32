# Test programs that need both the tools and the Vulkan driver's folder.
executable('vulkan-shader-runner', 'vulkan_runner.cpp', '../../vulkan/tests/client.cpp',
           dependencies: [shader_test_dep, dependency('vulkan')], override_options: ['optimization=0'])

if backends.length() == 4
  unit_tests += {'parsers': {
    'sources': files('parsers/parsers.cpp', 'tests/parsers_test.cpp'),
    'dependencies': [tools_dep, declare_dependency(link_with: libvulkan_core), vulkan_deps],
  }}
endif
