# Mesa's own files are not held to this project's warnings, and do not go into its unity files.
mesa_file_settings = {'dependencies': mesa_headers_dep, 'override_options': ['unity=off'],
                      'c_args': '-w', 'cpp_args': '-w', 'gnu_symbol_visibility': 'hidden'}
libmesa_astc = static_library('mesa_astc', mesa_source / 'src/mesa/main/texcompress_astc.cpp',
                              kwargs: mesa_file_settings)
libmesa_formats = static_library('mesa_formats', 'block_decoder.cpp', link_whole: libmesa_astc,
                                 dependencies: [runtime_dep, mesa_headers_dep])
mesa_formats_dep = declare_dependency(link_with: libmesa_formats, dependencies: [runtime_dep, mesa_util_dep])

if 'broadcom' in backends
  libmesa_tiling = static_library('mesa_tiling', mesa_source / 'src/broadcom/common/v3d_tiling.c',
                                  kwargs: mesa_file_settings, build_by_default: false)
  unit_tests += {'mesa-formats': {
    'sources': files('tests/against_mesa_test.cpp'),
    'dependencies': [declare_dependency(link_with: libmesa_tiling), v3d_device_dep, mesa_formats_dep],
  }}
endif

if 'amd' in backends
  addrlib_dep = declare_dependency(compile_args: ['-DADDR_FASTCALL=', '-DLITTLEENDIAN_CPU'],
                                   link_args: mesa_build / 'src/amd/addrlib/libaddrlib.a',
                                   dependencies: [mesa_headers_dep, rdna_simulator_dep])
  libaddress_library = static_library('address_library', 'address_library.cpp', dependencies: addrlib_dep)
  address_library_dep = declare_dependency(link_with: libaddress_library, dependencies: addrlib_dep)
endif
