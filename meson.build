project('tepui', 'cpp', version: '0.1.0', license: 'MIT', meson_version: '>= 1.0',
        default_options: ['cpp_std=c++20', 'optimization=2', 'debug=false', 'warning_level=2'])

# Folding and the simulators must round each operation as the GPU does, so the host may not fuse them.
add_project_arguments('-ffp-contract=off', '-fno-math-errno', '-Wno-missing-field-initializers', language: 'cpp')

fs = import('fs')
backends = get_option('backends')
src_inc = include_directories('src')
threads_dep = dependency('threads')

# The first python3 on PATH is often a private one that lacks the distribution's Mako.
python = import('python').find_installation('python3', modules: ['mako'], required: false)
if not python.found()
  python = import('python').find_installation('/usr/bin/python3', modules: ['mako'])
endif

# Each folder adds {name: {'sources': files, 'dependencies': [...]}} for one GoogleTest program.
unit_tests = {}

subdir('src')

if get_option('tools')
  executable('tepui', 'src/tools/main.cpp', dependencies: tools_dep, install: true)
  executable('deqp-tepui', 'src/tools/deqp/main.cpp', dependencies: tools_dep, install: true)
endif

if get_option('tests')
  gtest_dep = dependency('gtest', main: true)
  foreach name, unit : unit_tests
    program = executable(name + '-test', unit['sources'],
                         dependencies: [unit['dependencies'], gtest_dep],
                         cpp_args: '-DTEPUI_SOURCE_DIR="@0@"'.format(meson.current_source_dir()),
                         override_options: ['optimization=0'])
    test(name, program, protocol: 'gtest', timeout: 600)
  endforeach
endif
