device_sources += files('tiling.cpp')
