device_sources += files('memory_use.cpp', 'programs.cpp')
device_tests += files('tests/programs_test.cpp')

# What the top meson.build adds to the device for ci/check-mutations. The names are those of Gpu::run().
mutating_device_sources = files('tests/mutants.cpp', 'tests/mutating_device.cpp') + mutant_runner_sources
mutating_device_args = []
mutating_device_link_args = []
foreach macro, symbol : {'TEPUI_RUN_CL_JOB': '_ZN5tepui10v3d_device3Gpu3runERKNS0_5ClJobE',
                         'TEPUI_RUN_CSD_JOB': '_ZN5tepui10v3d_device3Gpu3runERKNS0_6CsdJobE'}
  mutating_device_args += '-D@0@="@1@"'.format(macro, symbol)
  mutating_device_link_args += '-Wl,--wrap=' + symbol
endforeach
