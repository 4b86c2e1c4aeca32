amd_device_sources += files('dispatch.cpp')
