libmsm_shim = static_library('msm_shim', files('address_space.cpp', 'msm_device.cpp', 'msm_submit.cpp'),
                             dependencies: [adreno_device_dep, mesa_headers_dep])
msm_shim_libraries = [libshim, libshim_fmt, libmsm_shim]
msm_shim_deps = [adreno_device_dep, mesa_formats_dep, dependency('dl')]
msm_shim = {'link_whole': msm_shim_libraries, 'dependencies': msm_shim_deps, 'link_args': shim_link_args}
simulated_devices += {'adreno': msm_shim}

# For ci/check-mutations. The name is that of Gpu::run().
if get_option('tests')
  run_streams = '_ZN5tepui6adreno3Gpu3runESt4spanIKNS0_13CommandStreamELm18446744073709551615EE'
  test_devices += {'adreno_mutating': msm_shim + {
    'sources': files('../../../freedreno/device/tests/mutating_device.cpp') + mutant_runner_sources,
    'cpp_args': '-DTEPUI_RUN_STREAMS="@0@"'.format(run_streams),
    'link_args': shim_link_args + ['-Wl,--wrap=' + run_streams],
  }}
endif

adreno_layout_dep = declare_dependency(compile_args: '-isystem' + mesa_source / 'src/freedreno',
                                       link_args: [mesa_build / 'src/freedreno/fdl/libfreedreno_layout.a',
                                                   mesa_build / 'src/freedreno/common/libfreedreno_common.a'])
unit_tests += {'msm-shim': {
  'sources': files('tests/against_mesa_test.cpp', 'tests/msm_test.cpp'),
  'dependencies': declare_dependency(link_whole: msm_shim_libraries, dependencies: [adreno_layout_dep, msm_shim_deps]),
}}
