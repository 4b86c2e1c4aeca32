libmesa_tgsi = static_library('mesa_tgsi', files(), dependencies: mesa_import_dep, override_options: unity)
adapter_deps += declare_dependency(link_with: libmesa_tgsi, dependencies: mesa_import_dep)
