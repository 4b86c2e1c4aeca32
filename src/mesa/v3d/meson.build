adapter_libraries += static_library('mesa_v3d', files(
), dependencies: [mesa_import_dep, mesa_switch_dep], override_options: unity)
