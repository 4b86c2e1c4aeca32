# drm-shim needs only libdrm's header, and X11's libraries are opened when a program has a window.
shim_deps = [runtime_dep, mesa_headers_dep]
foreach package : ['libdrm', 'xcb-dri3', 'xcb-present', 'xcb-sync', 'xshmfence']
  shim_deps += dependency(package, include_type: 'system').partial_dependency(compile_args: true)
endforeach

libshim = static_library('shim', files(
  'buffer.cpp',
  'descriptor.cpp',
  'device.cpp',
  'hooks.cpp',
  'libc.c',
  'request.cpp',
  'sync.cpp',
  'x11/dri3.cpp',
  'x11/shared_pixmap.cpp',
), c_args: '-Wno-unused-parameter', gnu_symbol_visibility: 'hidden', dependencies: shim_deps)
libshim_fmt = static_library('shim_fmt', 'own_fmt.cpp', cpp_args: '-DFMT_HEADER_ONLY', dependencies: fmt_dep,
                             override_options: ['optimization=1'])
# own_fmt.cpp says why libstdc++ is static.
shim_link_args = ['-static-libstdc++', '-Wl,--exclude-libs,libstdc++.a', '-Wl,--exclude-libs,libmesa_util.a',
                  '-Wl,--gc-sections', '-Wl,-z,defs',
                  '-Wl,--version-script=' + meson.current_source_dir() / 'exports.map']

# Each kernel driver's folder adds to simulated_devices.
if 'broadcom' in backends
  subdir('v3d')
endif
if 'freedreno' in backends
  subdir('msm')
endif
if 'amd' in backends
  subdir('amdgpu')
endif

if 'broadcom' in backends and get_option('tests')
  # Linked into a program, the shim replaces libc's functions just as it does when preloaded.
  unit_tests += {'shim': {'sources': files('tests/buffer_test.cpp', 'tests/node_test.cpp', 'tests/sync_test.cpp'),
                          'dependencies': declare_dependency(link_whole: v3d_shim_libraries,
                                                             dependencies: v3d_shim_deps)}}

  # For ci/check-exec.
  shared_module('job_mutator', 'tests/job_mutator.cpp', dependencies: [mesa_headers_dep, fmt_dep, dependency('dl')],
                override_options: ['optimization=1'])
  executable('vulkan-probe', 'tests/vulkan_probe.cpp', '../../vulkan/tests/client.cpp',
             dependencies: [util_dep, dependency('vulkan', disabler: true, required: false)],
             override_options: ['optimization=0'])
endif
