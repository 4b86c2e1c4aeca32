device_sources += files('batch.cpp', 'binning_list.cpp', 'bins.cpp', 'clipping.cpp', 'draw_calls.cpp',
                        'draw_queue.cpp', 'list_state.cpp', 'pipeline.cpp', 'shading.cpp', 'transform_feedback.cpp',
                        'vertex_fetch.cpp')
device_tests += files('tests/binning_test.cpp')
