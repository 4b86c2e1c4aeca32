adapter_libraries += static_library('mesa_tgsi', files(
  'declarations.cpp',
  'import.cpp',
  'indexed_stores.cpp',
  'screen_limits.cpp',
  'tokens.cpp',
  'translate.cpp',
), dependencies: [mesa_import_dep, mesa_switch_dep, ntt_dep, gallium_drivers_dep], override_options: unity)
