capture_layer = {'sources': files('capture_layer.cpp'), 'dependencies': mesa_headers_dep,
                 'include_directories': src_inc, 'override_options': ['optimization=1']}
