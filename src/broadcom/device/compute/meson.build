device_sources += files('compute.cpp', 'shared_memory.cpp')
