json_dep = dependency('nlohmann_json', include_type: 'system')

# Parsing a command line takes no measurable time, and optimising CLI11 does.
libcli = static_library('cli', 'cli/command.cpp', dependencies: [util_dep, dependency('CLI11')],
                        override_options: ['optimization=0'])

html_assets = custom_target('html_assets.cpp', output: 'assets.cpp', command: [render_template, '@INPUT@', '@OUTPUT@'],
                            input: files(
  'html/assets.cpp.mako',
  'html/theme.css',
  'html/theme.js',
  'explain/page/cards.js',
  'explain/page/explain.css',
  'explain/page/explain.html',
  'explain/page/explain.js',
  'explain/page/graph.js',
  'explain/page/plot.js',
  'explain/page/row_list.js',
  'report/report.css',
))
libhtml = static_library('html', 'html/page.cpp', html_assets, dependencies: util_dep)

# The test runner and the report, apart from the compiler so that their tests can use stand-in cases.
harness_deps = [util_dep, json_dep, dependency('libpng'), dependency('re2'), dependency('tomlplusplus')]
libharness = static_library('harness', files(
  'deqp/protocol.cpp',
  'report/comparison.cpp',
  'report/print.cpp',
  'report/print_html.cpp',
  'report/print_json.cpp',
  'report/statistics.cpp',
  'test/case_files.cpp',
  'test/cases.cpp',
  'test/expectations.cpp',
  'test/png_file.cpp',
  'test/results.cpp',
  'test/runner.cpp',
  'test/suite.cpp',
  'workers/pool.cpp',
), dependencies: harness_deps, override_options: ['optimization=1'])
harness_dep = declare_dependency(link_with: [libharness, libhtml, libcli], dependencies: harness_deps)
unit_tests += {'harness': {'dependencies': harness_dep, 'sources': files(
  'deqp/tests/protocol_test.cpp',
  'report/tests/report_test.cpp',
  'test/tests/lists_test.cpp',
  'test/tests/runner_test.cpp',
  'workers/tests/pool_test.cpp',
)}}

tools_sources = files(
  'cli/compile_arguments.cpp',
  'cli/source_arguments.cpp',
  'compile/compile_command.cpp',
  'compile/info_command.cpp',
  'compile/pipelines.cpp',
  'compile/summary.cpp',
  'compile/targets_command.cpp',
  'dialects/dialects.cpp',
  'dialects/hlsl_files.cpp',
  'dialects/outline.cpp',
  'dialects/retroarch.cpp',
  'dialects/shadertoy.cpp',
  'opt/opt_command.cpp',
  'report/command.cpp',
  'shader_db/command.cpp',
  'shader_db/programs.cpp',
  'test/case_target.cpp',
  'test/command.cpp',
  'test/junit_command.cpp',
  'machine/assembly.cpp',
  'machine/job.cpp',
  'machine/machine.cpp',
  'machine/replay.cpp',
  'run/buffers.cpp',
  'run/elements.cpp',
  'run/named_uniforms.cpp',
  'run/picture.cpp',
  'run/player_inputs.cpp',
  'run/run_command.cpp',
  'fuzz/aliased_buffers.cpp',
  'fuzz/check.cpp',
  'fuzz/expressions.cpp',
  'fuzz/frame.cpp',
  'fuzz/fuzz_command.cpp',
  'fuzz/generator.cpp',
  'fuzz/images.cpp',
  'fuzz/outside_runner.cpp',
  'fuzz/special_floats.cpp',
  'fuzz/texels.cpp',
  'fuzz/textures.cpp',
  'fuzz/tree.cpp',
  'fuzz/wide_values.cpp',
)
if 'broadcom' in backends
  tools_sources += files('machine/v3d.cpp')
endif
if 'amd' in backends
  tools_sources += files('machine/rdna.cpp')
endif
if 'freedreno' in backends
  tools_sources += files('machine/adreno.cpp')
endif
tools_deps = [harness_dep, shader_test_dep, spirv_headers_dep, threads_dep]

libexplain = static_library('explain', files(
  'explain/advice.cpp',
  'explain/charges.cpp',
  'explain/explain_command.cpp',
  'explain/findings.cpp',
  'explain/flow.cpp',
  'explain/gates.cpp',
  'explain/line_directives.cpp',
  'explain/print_json.cpp',
  'explain/print_text.cpp',
  'explain/sources.cpp',
  'explain/survey.cpp',
  'explain/trip_counts.cpp',
  'explain/uniform_work.cpp',
  'explain/variables.cpp',
  'explain/verdict.cpp',
), dependencies: tools_deps, override_options: ['optimization=1'])
libprofile = static_library('profile', files(
  'profile/blake3.cpp',
  'profile/capture.cpp',
  'profile/profile.cpp',
  'profile/profile_page.cpp',
  'profile/programs.cpp',
  'profile/recording.cpp',
), dependencies: tools_deps, override_options: ['optimization=0'])
libexec = static_library('exec', files(
  'exec/environment.cpp',
  'exec/exec_command.cpp',
  'exec/process.cpp',
  'exec/summary.cpp',
  'exec/virgl_server.cpp',
), dependencies: tools_deps, override_options: ['optimization=0'])
libtools = static_library('tools', tools_sources, link_with: libcli, dependencies: tools_deps)
tools_dep = declare_dependency(link_with: [libtools, libexec, libprofile, libexplain, libcli], dependencies: tools_deps)
unit_tests += {'run': {'dependencies': tools_dep,
                       'sources': files('fuzz/tests/fuzz_test.cpp', 'run/tests/buffers_test.cpp')}}
if not get_option('glslang').disabled()
  unit_tests += {'picture': {'dependencies': tools_dep, 'sources': files('run/tests/picture_test.cpp')},
                 'profile': {'dependencies': tools_dep, 'sources': files('profile/tests/programs_test.cpp')}}
endif

if not get_option('glslang').disabled() and backends.length() == 4
  unit_tests += {'explain': {'dependencies': tools_dep, 'sources': files(
    'explain/tests/advice_test.cpp',
    'explain/tests/explain_test.cpp',
    'explain/tests/ranking_test.cpp',
    'explain/tests/sources_test.cpp',
  )}}
endif

virgl_dep = dependency('virglrenderer', required: false)
if 'gallium' in backends and get_option('tests') and virgl_dep.found()
  executable('tgsi-check-virgl', 'virgl/context.cpp', 'virgl/main.cpp', 'virgl/renderer.cpp',
             dependencies: [harness_dep, shader_test_dep, virgl_dep])
endif

if backends.length() == 4
  allocate_symbol = '_ZN5tepui3mir8allocateERNS0_7ProgramERKNS0_15AllocateOptionsE'
  watch_allocate = declare_dependency(compile_args: '-DTEPUI_ALLOCATE_SYMBOL="@0@"'.format(allocate_symbol),
                                      link_args: '-Wl,--wrap=' + allocate_symbol)
  unit_tests += {'checkers': {'dependencies': [tools_dep, watch_allocate],
                              'sources': files('machine/tests/checkers_test.cpp')}}
endif

if not get_option('glslang').disabled() and backends.length() == 4
  command_tests += {'command-line': files('tests/command_line_test.py'),
                    'dialects': files('tests/dialects_test.py'),
                    'files': files('tests/files_test.py'),
                    'memory-model': files('tests/memory_model_test.py'),
                    'small-types': files('tests/small_types_test.py'),
                    'targets': files('tests/targets_test.py')}
endif
