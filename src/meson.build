subdir('util')
subdir('compiler')
subdir('runtime')

# Each back end adds its compiler to backend_deps and its simulator to simulator_deps.
backend_deps = []
simulator_deps = []
config = configuration_data()
foreach backend : ['broadcom', 'freedreno', 'amd', 'gallium']
  config.set10('TEPUI_HAS_' + backend.to_upper(), backend in backends)
  if backend in backends
    subdir(backend)
  endif
endforeach
config.set10('TEPUI_HAS_GLSLANG', not get_option('glslang').disabled())
config.set_quoted('TEPUI_VERSION', meson.project_version())
configure_file(output: 'tepui_config.h', configuration: config)

subdir('api')
if is_beside_mesa and 'broadcom' in backends
  subdir('broadcom/device')
endif
if is_beside_mesa and 'freedreno' in backends
  subdir('freedreno/device')
endif
if is_beside_mesa and 'amd' in backends
  subdir('amd/device')
endif
if is_inside_mesa or is_beside_mesa
  subdir('mesa')
endif
if is_inside_mesa
  subdir_done()
endif
subdir('driver')
subdir('tools/shader_test')
subdir('driver/tests')
if not get_option('glslang').disabled()
  subdir('compiler/tests')
endif
if get_option('tools')
  subdir('tools')
endif

# Its handles are pointers, which Vulkan allows only on 64-bit hosts.
has_vulkan = get_option('vulkan').require(meson.get_compiler('cpp').sizeof('void*') == 8).allowed()
if has_vulkan
  subdir('vulkan')
endif
if has_vulkan and get_option('tools') and get_option('tests')
  subdir('tools/fuzz')
endif
