# Each folder adds to these.
amd_device_sources = files('gpu.cpp', 'programs.cpp')
amd_device_headers = [] # the generated ones
amd_device_tests = []

subdir('registers')
subdir('commands')
subdir('compute')
subdir('draw')

libamd_device = static_library('amd_device', amd_device_sources, amd_device_headers, cpp_args: lane_loop_args,
                               dependencies: rdna_simulator_dep)
amd_device_dep = declare_dependency(link_with: libamd_device, sources: amd_device_headers,
                                    dependencies: rdna_simulator_dep)

unit_tests += {'amd-device': {'sources': amd_device_tests, 'dependencies': amd_device_dep}}
