libmir = static_library('mir', files('builder.cpp', 'flow.cpp', 'mir.cpp'), dependencies: util_dep)
mir_dep = declare_dependency(link_with: libmir, dependencies: util_dep)
