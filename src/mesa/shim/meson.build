# drm-shim includes libdrm's header, but calls none of its functions.
libdrm_headers_dep = dependency('libdrm', include_type: 'system').partial_dependency(compile_args: true)
libshim = static_library('shim', files('buffer.cpp', 'descriptor.cpp', 'device.cpp', 'hooks.cpp', 'libc.c',
                                       'request.cpp', 'sync.cpp'),
                         c_args: '-Wno-unused-parameter', gnu_symbol_visibility: 'hidden',
                         dependencies: [runtime_dep, mesa_headers_dep, libdrm_headers_dep])
shim_link_args = ['-Wl,--exclude-libs,libmesa_util.a', '-Wl,--gc-sections',
                  '-Wl,--version-script=' + meson.current_source_dir() / 'exports.map']

# The top meson.build links these into the library that `tepui exec` preloads.
if 'broadcom' in backends
  v3d_shim_deps = [v3d_device_dep, mesa_formats_dep, dependency('dl')]
  v3d_shim_libraries = [libshim, static_library('v3d_shim', files('v3d/cpu_jobs.cpp', 'v3d/submit.cpp',
                                                                  'v3d/v3d_device.cpp'),
                                                dependencies: [v3d_device_dep, mesa_headers_dep])]
endif
