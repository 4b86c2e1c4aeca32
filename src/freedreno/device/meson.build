adreno_xml = mesa_source / 'src/freedreno/registers/adreno'
register_inputs = files('register_xml.py', adreno_xml / 'adreno_common.xml', adreno_xml / 'adreno_pm4.xml',
                        adreno_xml / 'a6xx.xml')
adreno_registers_h = custom_target(input: ['registers.h.mako', register_inputs], output: 'registers.h',
                                   command: [render_template, '@INPUT@', '@OUTPUT@'])

# Each folder adds to these.
adreno_device_sources = [
  custom_target(input: ['registers.cpp.mako', register_inputs], output: 'registers.cpp',
                command: [render_template, '@INPUT@', '@OUTPUT@']),
  files('blitter.cpp', 'compute.cpp', 'event_clear.cpp', 'fields.cpp', 'gpu.cpp', 'programs.cpp'),
  files('commands/command_processor.cpp', 'commands/draw_packets.cpp', 'commands/events.cpp',
        'commands/memory_packets.cpp', 'commands/state_loads.cpp'),
]
adreno_device_tests = files('tests/blitter_test.cpp', 'tests/command_processor_test.cpp')
subdir('draw')

libadreno_device = static_library('adreno_device', adreno_device_sources, adreno_registers_h, cpp_args: lane_loop_args,
                                  dependencies: [adreno_simulator_dep, threads_dep])
adreno_device_dep = declare_dependency(link_with: libadreno_device, sources: adreno_registers_h,
                                       dependencies: [adreno_simulator_dep, threads_dep])

unit_tests += {'adreno-device': {'sources': adreno_device_tests, 'dependencies': adreno_device_dep}}
