packet_inputs = files('packet_xml.py', mesa_source / 'src/broadcom/cle/v3d_packet.xml')
device_headers += custom_target(input: ['packets.h.mako', packet_inputs], output: 'packets.h',
                                command: [render_template, '@INPUT@', '@OUTPUT@'])
device_sources += custom_target(input: ['packets.cpp.mako', packet_inputs], output: 'packets.cpp',
                                command: [render_template, '@INPUT@', '@OUTPUT@'])
device_sources += files('control_list.cpp', 'layout.cpp')
device_tests += files('tests/control_list_test.cpp')
