json_dep = dependency('nlohmann_json', include_type: 'system')

# Parsing a command line takes no measurable time, and optimising CLI11 does.
libcli = static_library('cli', 'cli/command.cpp', dependencies: [util_dep, dependency('CLI11')],
                        override_options: ['optimization=0'])

tools_sources = files(
)
tools_deps = [util_dep, json_dep, threads_dep, backend_deps, simulator_deps]

libtools = static_library('tools', tools_sources, link_with: libcli, dependencies: tools_deps)
tools_dep = declare_dependency(link_with: [libtools, libcli], dependencies: tools_deps)
