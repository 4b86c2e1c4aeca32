switch_inc = include_directories('include')
libmesa_switch = static_library('mesa_switch', 'switch.cpp', include_directories: switch_inc,
                                dependencies: [api_dep, mesa_headers_dep])
mesa_switch_dep = declare_dependency(link_with: libmesa_switch, include_directories: switch_inc, dependencies: api_dep)
