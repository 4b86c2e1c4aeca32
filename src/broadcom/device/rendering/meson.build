device_sources += files(
  'fragment_stage.cpp',
  'fragment_state.cpp',
  'fragment_thread.cpp',
  'frame_config.cpp',
  'rendering.cpp',
  'rendering_list.cpp',
  'tile_program.cpp',
  'transfer.cpp',
  'transfer_packets.cpp',
)
device_tests += files('tests/rendering_test.cpp')
