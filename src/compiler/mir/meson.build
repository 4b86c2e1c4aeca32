libmir = static_library('mir',
                        files('allocate.cpp', 'assign.cpp', 'builder.cpp', 'check.cpp', 'coalesce.cpp',
                              'dependency_graph.cpp', 'displace.cpp', 'edges.cpp', 'edit.cpp', 'explain.cpp',
                              'flow.cpp',
                              'live_in.cpp', 'liveness.cpp', 'lower_variables.cpp', 'mir.cpp', 'next_uses.cpp',
                              'parallel_copy.cpp', 'parse.cpp', 'plan.cpp', 'plan_ahead.cpp', 'prepare.cpp',
                              'pressure.cpp', 'print.cpp', 'schedule.cpp', 'slots.cpp', 'spill.cpp', 'spill_code.cpp',
                              'spill_joins.cpp', 'spill_output.cpp', 'validate.cpp'),
                        dependencies: util_dep)
mir_dep = declare_dependency(link_with: libmir, dependencies: util_dep)

mir_test_support = files('tests/generator.cpp', 'tests/machines.cpp')
unit_tests += {'mir': {'sources': mir_test_support + files('tests/check_test.cpp', 'tests/generated_test.cpp',
                                                           'tests/interpreter.cpp', 'tests/passes_test.cpp'),
                       'dependencies': mir_dep}}
executable('mir-bench', 'tests/bench.cpp', mir_test_support, dependencies: mir_dep, build_by_default: false)
