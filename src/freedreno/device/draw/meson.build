adreno_device_sources += files(
  'draw.cpp',
  'fragment_stage.cpp',
  'geometry_stages.cpp',
  'linkage.cpp',
  'rasterizer_state.cpp',
  'render_targets.cpp',
  'streamout.cpp',
  'vertex_fetch.cpp',
)
adreno_device_tests += files('tests/draw_test.cpp')
