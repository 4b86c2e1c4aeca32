amd_device_sources += files('events.cpp', 'launches.cpp', 'queue.cpp', 'transfers.cpp')
amd_device_tests += files('tests/queue_test.cpp')
