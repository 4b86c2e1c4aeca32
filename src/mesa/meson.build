# The only code that includes Mesa's headers. The compiler's part is linked into Mesa's drivers. The simulated GPUs'
# part is built beside a finished build of Mesa, where the compiler's part is only compiled for its tests and the linter.
mesa_includes = []
foreach folder : ['include', 'src', 'src/broadcom', 'src/compiler', 'src/compiler/nir', 'src/gallium/auxiliary',
                  'src/gallium/include', 'src/mapi', 'src/mesa', 'src/util/format']
  mesa_includes += ['-isystem' + mesa_build / folder, '-isystem' + mesa_source / folder]
endforeach

if is_inside_mesa
  mesa_headers_dep = declare_dependency(compile_args: mesa_includes, dependencies: parent_mesa_dep)
else
  add_languages('c', native: false)
  mesa_macros = run_command(python, '-B', files('print_macros.py'), mesa_build, check: true).stdout().strip().split('\n')
  mesa_headers_dep = declare_dependency(compile_args: mesa_includes + mesa_macros)

  mesa_archives = []
  foreach archive : ['libmesa_util.a', 'libmesa_util_sse41.a', 'blake3/libblake3.a', '../c11/impl/libmesa_util_c11.a']
    if fs.exists(mesa_build / 'src/util' / archive)
      mesa_archives += mesa_build / 'src/util' / archive
    endif
  endforeach
  mesa_util_dep = declare_dependency(link_args: mesa_archives + ['-lm'],
                                     dependencies: [mesa_headers_dep, threads_dep, dependency('zlib')])
endif

# Each adapter's folder adds its library.
adapter_libraries = []
subdir('switch')
subdir('import')
if 'broadcom' in backends
  subdir('v3d')
endif
if 'freedreno' in backends
  subdir('ir3')
endif
if 'amd' in backends
  subdir('radv')
endif
if 'gallium' in backends
  subdir('tgsi')
endif
# What Mesa's build takes. It shows none of tepui's own headers, so that they cannot hide one of Mesa's.
tepui_mesa_dep = declare_dependency(link_with: [adapter_libraries, libmesa_switch], include_directories: switch_inc,
                                    compile_args: '-DHAVE_TEPUI')
alias_target('adapters', adapter_libraries, libmesa_switch)

if is_beside_mesa
  subdir('formats')
  subdir('layer')
  subdir('shim')
endif
