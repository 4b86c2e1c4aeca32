vulkan_headers_dep = dependency('vulkan').partial_dependency(compile_args: true, includes: true)
vulkan_registry = files(dependency('vulkan').get_variable('prefix') / 'share/vulkan/registry/vk.xml')

vulkan_generated = []
foreach name : ['entry_points.h', 'entry_points.cpp']
  vulkan_generated += custom_target(name, input: [name + '.mako', 'registry.py', vulkan_registry], output: name,
                                    command: [render_template, '@INPUT@', '@OUTPUT@'])
endforeach

vulkan_deps = [c_api_dep, driver_dep, vulkan_headers_dep, threads_dep, dependency('expat'),
               dependency('libxxhash').partial_dependency(compile_args: true, includes: true)]
libvulkan_core = static_library('vulkan_core', vulkan_generated, files(
  'commands.cpp',
  'config.cpp',
  'descriptors.cpp',
  'device.cpp',
  'dispatch.cpp',
  'formats.cpp',
  'image_layout.cpp',
  'images.cpp',
  'instance.cpp',
  'limits.cpp',
  'memory.cpp',
  'physical_device.cpp',
  'pipeline.cpp',
  'pipeline_cache.cpp',
  'queries.cpp',
  'sync.cpp',
  'transfers.cpp',
), dependencies: vulkan_deps, override_options: ['optimization=1'])
# Symbols are bound at load time, which keeps that work out of a program's first pipeline.
vulkan_link_args = ['-Wl,--version-script=' + meson.current_source_dir() / 'exports.map', '-Wl,-z,now']

# The manifest is not installed where the loader looks by itself: a simulated GPU should be asked for.
vulkan_manifest = files('icd.json.in')
configure_file(input: vulkan_manifest, output: 'tepui_icd.json', install_dir: get_option('datadir') / 'tepui',
               configuration: {'library_path': get_option('prefix') / get_option('libdir') / 'libvulkan_tepui.so'})

if not get_option('glslang').disabled()
  unit_tests += {'vulkan': {
    'sources': files(
      'tests/binding_test.cpp',
      'tests/buffer_test.cpp',
      'tests/client.cpp',
      'tests/compressed_test.cpp',
      'tests/config_test.cpp',
      'tests/descriptor_test.cpp',
      'tests/driver_test.cpp',
      'tests/features_test.cpp',
      'tests/fixture.cpp',
      'tests/format_test.cpp',
      'tests/image_test.cpp',
      'tests/limits_test.cpp',
      'tests/queue_test.cpp',
      'tests/requirements_test.cpp',
      'tests/robust_test.cpp',
      'tests/sampler_test.cpp',
      'tests/subgroup_test.cpp',
    ),
    'dependencies': [declare_dependency(link_with: libvulkan_core), glsl_dep, vulkan_deps, dependency('vulkan')],
  }}
endif
