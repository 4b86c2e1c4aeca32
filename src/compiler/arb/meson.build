libarb = static_library('arb', files('bindings.cpp', 'names.cpp', 'scanner.cpp', 'translate.cpp'),
                        dependencies: util_dep, override_options: unity)
arb_dep = declare_dependency(link_with: libarb, dependencies: util_dep)
