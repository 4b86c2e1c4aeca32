# Each folder adds to these.
device_sources = files('gpu.cpp')
device_headers = [] # the generated ones
device_tests = []

subdir('packets')
subdir('programs')
subdir('texture')
subdir('binning')
subdir('rendering')
subdir('compute')

libv3d_device = static_library('v3d_device', device_sources, device_headers, cpp_args: lane_loop_args,
                               dependencies: [qpu_simulator_dep, threads_dep])
v3d_device_dep = declare_dependency(link_with: libv3d_device, sources: device_headers,
                                    dependencies: [qpu_simulator_dep, threads_dep])

unit_tests += {'v3d-device': {'sources': device_tests, 'dependencies': v3d_device_dep}}
