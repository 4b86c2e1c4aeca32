device_sources += files('memory_use.cpp', 'programs.cpp')
