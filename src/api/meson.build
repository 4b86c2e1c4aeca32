api_deps = [nir_dep, spirv_dep, link_dep, backend_deps]
libapi = static_library('api', files('backends.cpp', 'compile.cpp', 'container.cpp'), dependencies: api_deps)
api_dep = declare_dependency(link_with: libapi, dependencies: api_deps)
