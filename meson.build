project('tepui', 'cpp', version: '0.1.0', license: 'MIT', meson_version: '>= 1.0',
        default_options: ['cpp_std=c++20', 'optimization=2', 'debug=false', 'warning_level=2',
                          'unity=on', 'unity_size=16', 'b_ndebug=true'])

# Folding and the simulators must round each operation as the GPU does, so the host may not fuse them.
add_project_arguments('-ffp-contract=off', '-fno-math-errno', language: 'cpp')
# The second warning misfires on every anonymous namespace in a unity file.
add_project_arguments(meson.get_compiler('cpp').get_supported_arguments('-Wno-missing-field-initializers',
                                                                        '-Wno-subobject-linkage'), language: 'cpp')
# Only the C API is exported, which also lets the compiler inline across position-independent code.
add_project_arguments('-fvisibility=hidden', '-fvisibility-inlines-hidden', language: 'cpp')

# A subproject does not get its own default for this, and without it the compiler takes three times as long to build.
unity = meson.is_subproject() ? ['unity=on', 'unity_size=16'] : []

fs = import('fs')
backends = get_option('backends')
src_inc = include_directories('src')
public_inc = include_directories('include')
threads_dep = dependency('threads')

# Mesa's patched build offers this dependency before it configures tepui as a subproject.
parent_mesa_dep = dependency(meson.is_subproject() ? 'mesa-for-tepui' : '', required: false)
is_inside_mesa = parent_mesa_dep.found()
is_beside_mesa = get_option('mesa') != ''
if is_inside_mesa
  mesa_source = meson.global_source_root()
  mesa_build = meson.global_build_root()
elif is_beside_mesa
  mesa_source = meson.current_build_dir() / get_option('mesa') / 'source'
  mesa_build = meson.current_build_dir() / get_option('mesa') / 'build'
endif

# The first python3 on PATH is often a private one that lacks the distribution's Mako.
python = import('python').find_installation('python3', modules: ['mako'], required: false)
if not python.found()
  python = import('python').find_installation('/usr/bin/python3', modules: ['mako'])
endif

# Each folder adds {name: {'sources': files, 'dependencies': [...]}} for one GoogleTest program.
unit_tests = {}
# {name: a Python file} for the tests that run the tepui program.
command_tests = {}
# {name: the arguments of a shared_module()} for each library that `tepui exec` preloads, and for the checks' variants.
simulated_devices = {}
test_devices = {}

subdir('src')
if is_inside_mesa
  subdir_done()
endif

# The products stand at the top of the build folder, so they are declared here.
library_settings = {'link_whole': libc_api, 'include_directories': public_inc, 'dependencies': api_dep,
                    'version': meson.project_version(), 'soversion': '0', 'link_args': api_link_args, 'install': true}
# For a library() that might be static, tepui.pc would require the packages that only the build needs.
if get_option('default_library') == 'shared'
  libtepui = shared_library('tepui', kwargs: library_settings)
else
  libtepui = library('tepui', kwargs: library_settings)
endif
tepui_dep = declare_dependency(link_with: libtepui, include_directories: public_inc)
meson.override_dependency('tepui', tepui_dep)
install_subdir('include/tepui', install_dir: get_option('includedir'))
import('pkgconfig').generate(libtepui, description: 'Shader compiler back ends for V3D, Adreno, RDNA2 and TGSI')
products = [libtepui]

if get_option('tools')
  tepui = executable('tepui', 'src/tools/main.cpp', dependencies: tools_dep, install: true)
  meson.override_find_program('tepui', tepui)
  products += [tepui, executable('deqp-tepui', 'src/tools/deqp/main.cpp', dependencies: tools_dep, install: true)]
  install_man('docs/tepui.1')
  install_data('src/tools/completion.bash', rename: 'tepui',
               install_dir: get_option('datadir') / 'bash-completion/completions')
endif

if has_vulkan
  vulkan_driver = shared_module('vulkan_tepui', link_whole: libvulkan_core, dependencies: vulkan_deps,
                                link_args: vulkan_link_args, install: true)
  products += vulkan_driver
  configure_file(input: vulkan_manifest, output: 'tepui_icd.json',
                 configuration: {'library_path': './libvulkan_tepui.so'})
endif

foreach name, device : simulated_devices
  products += shared_module('tepui_' + name + '_device', kwargs: device)
endforeach
if is_beside_mesa
  products += shared_module('tepui_capture_layer', kwargs: capture_layer)
endif
foreach name, device : test_devices
  shared_module('tepui_' + name + '_device', kwargs: device)
endforeach

alias_target('products', products)

if get_option('tests')
  gtest_dep = dependency('gtest', main: true)
  foreach name, unit : unit_tests
    program = executable(name + '-test', unit['sources'],
                         dependencies: [unit['dependencies'], gtest_dep],
                         cpp_args: '-DTEPUI_SOURCE_DIR="@0@"'.format(meson.current_source_dir()),
                         override_options: ['optimization=0'])
    test(name, program, protocol: 'gtest', timeout: 600)
  endforeach
  foreach name, script : command_tests
    test(name, python, args: ['-B', script], env: {'TEPUI': tepui.full_path()}, depends: products,
         timeout: 600)
  endforeach
  if 'explain' in unit_tests
    test('tutorial', python, args: [files('src/tools/explain/tests/tutorial_test.py'), tepui], timeout: 120)
  endif
endif
