device_sources += files()
