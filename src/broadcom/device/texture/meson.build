device_sources += files('mip_tree.cpp', 'records.cpp', 'texture_types.cpp', 'tfu.cpp', 'tiling.cpp')
device_tests += files('tests/texture_test.cpp')
