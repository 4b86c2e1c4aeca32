libmesa_import = static_library('mesa_import', files(), dependencies: [api_dep, mesa_headers_dep],
                                override_options: unity)
mesa_import_dep = declare_dependency(link_with: libmesa_import, dependencies: [api_dep, mesa_headers_dep])
