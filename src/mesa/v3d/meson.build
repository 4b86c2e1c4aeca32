libmesa_v3d = static_library('mesa_v3d', files(), dependencies: mesa_import_dep, override_options: unity)
adapter_deps += declare_dependency(link_with: libmesa_v3d, dependencies: mesa_import_dep)
