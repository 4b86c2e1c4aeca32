# Mesa's own files are not held to this project's warnings, and do not go into its unity files.
mesa_file_settings = {'dependencies': mesa_headers_dep, 'override_options': ['unity=off'],
                      'c_args': '-w', 'cpp_args': '-w', 'gnu_symbol_visibility': 'hidden'}
libmesa_astc = static_library('mesa_astc', mesa_source / 'src/mesa/main/texcompress_astc.cpp',
                              kwargs: mesa_file_settings)
libmesa_formats = static_library('mesa_formats', 'block_decoder.cpp', link_whole: libmesa_astc,
                                 dependencies: [runtime_dep, mesa_headers_dep])
mesa_formats_dep = declare_dependency(link_with: libmesa_formats, dependencies: [runtime_dep, mesa_util_dep])
