libcodegen = static_library('codegen', files('explain.cpp', 'mir_passes.cpp'), dependencies: [nir_dep, mir_dep],
                            override_options: unity)
codegen_dep = declare_dependency(link_with: libcodegen, dependencies: [nir_dep, mir_dep])
