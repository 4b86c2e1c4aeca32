mesa_formats_dep = declare_dependency(dependencies: [runtime_dep, mesa_util_dep])
