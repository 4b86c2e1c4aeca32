adapter_libraries += static_library('mesa_tgsi', files(
), dependencies: [mesa_import_dep, mesa_switch_dep], override_options: unity)
