amdgpu_boards_dep = declare_dependency(compile_args: '-isystem' + mesa_source / 'src/amd', dependencies: mesa_headers_dep)
libamdgpu_boards = static_library('amdgpu_boards', mesa_source / 'src/amd/drm-shim/amdgpu_devices.c',
                                  kwargs: mesa_file_settings + {'dependencies': amdgpu_boards_dep})
libamdgpu_shim = static_library('amdgpu_shim', files(
  'address_space.cpp',
  'amdgpu_device.cpp',
  'buffers.cpp',
  'info.cpp',
  'submit.cpp',
), dependencies: [amd_device_dep, amdgpu_boards_dep])
amdgpu_shim_libraries = [libshim, libshim_fmt, libamdgpu_shim, libamdgpu_boards]
amdgpu_shim_deps = [amd_device_dep, address_library_dep, mesa_formats_dep, dependency('dl')]
amdgpu_shim = {'link_whole': amdgpu_shim_libraries, 'dependencies': amdgpu_shim_deps,
               'link_args': shim_link_args + '-Wl,--exclude-libs,libaddrlib.a'}
simulated_devices += {'amd': amdgpu_shim}

# For ci/check-mutations. The name is that of the Gpu's constructor.
if get_option('tests')
  construct_gpu = '_ZN5tepui10amd_device3GpuC1ERKNS0_5ModelERKNS_4rdna12ImageSupportEj'
  test_devices += {'amd_mutating': amdgpu_shim + {
    'sources': files('../../../amd/device/tests/mutating_device.cpp') + mutant_runner_sources,
    'cpp_args': '-DTEPUI_CONSTRUCT_GPU="@0@"'.format(construct_gpu),
    'link_args': amdgpu_shim['link_args'] + ['-Wl,--wrap=' + construct_gpu],
  }}
endif

unit_tests += {'amdgpu-shim': {'sources': files('tests/amdgpu_test.cpp'),
                               'dependencies': declare_dependency(link_whole: amdgpu_shim_libraries,
                                                                  dependencies: amdgpu_shim_deps)}}
