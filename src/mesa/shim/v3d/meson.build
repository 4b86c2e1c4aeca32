libv3d_shim = static_library('v3d_shim', files('cpu_jobs.cpp', 'submit.cpp', 'v3d_device.cpp'),
                             dependencies: [v3d_device_dep, mesa_headers_dep])
v3d_shim_libraries = [libshim, libshim_fmt, libv3d_shim]
v3d_shim_deps = [v3d_device_dep, mesa_formats_dep, dependency('dl')]
v3d_shim = {'link_whole': v3d_shim_libraries, 'dependencies': v3d_shim_deps, 'link_args': shim_link_args}
simulated_devices += {'v3d': v3d_shim}

if get_option('tests')
  test_devices += {'v3d_mutating': v3d_shim + {'sources': mutating_device_sources, 'cpp_args': mutating_device_args,
                                               'link_args': shim_link_args + mutating_device_link_args}}
endif
