link_sources = files('channels.cpp', 'hoist.cpp', 'link.cpp', 'lower_key.cpp', 'match.cpp', 'pack.cpp', 'transplant.cpp',
                     'varyings.cpp')
liblink = static_library('link', link_sources, dependencies: nir_dep)
link_dep = declare_dependency(link_with: liblink, dependencies: nir_dep)
