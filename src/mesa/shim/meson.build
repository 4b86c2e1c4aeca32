# The top meson.build links these into the library that `tepui exec` preloads.
v3d_shim_libraries = []
v3d_shim_deps = [v3d_device_dep, mesa_formats_dep]
shim_link_args = ['-Wl,--exclude-libs,libmesa_util.a', '-Wl,--gc-sections', '-Wl,-z,defs']
