mir_sources = files(
  'allocation/allocate.cpp',
  'allocation/assign.cpp',
  'allocation/check.cpp',
  'allocation/coalesce.cpp',
  'allocation/displace.cpp',
  'allocation/edges.cpp',
  'allocation/parallel_copy.cpp',
  'allocation/plan.cpp',
  'allocation/plan_ahead.cpp',
  'analysis/explain.cpp',
  'analysis/live_in.cpp',
  'analysis/liveness.cpp',
  'analysis/pressure.cpp',
  'form/builder.cpp',
  'form/edit.cpp',
  'form/flow.cpp',
  'form/mir.cpp',
  'form/parse.cpp',
  'form/print.cpp',
  'form/validate.cpp',
  'lowering/lower_variables.cpp',
  'lowering/plan_jumps.cpp',
  'lowering/prepare.cpp',
  'scheduling/dependency_graph.cpp',
  'scheduling/pressure_guard.cpp',
  'scheduling/schedule.cpp',
  'spilling/next_uses.cpp',
  'spilling/slots.cpp',
  'spilling/spill.cpp',
  'spilling/spill_code.cpp',
  'spilling/spill_joins.cpp',
  'spilling/spill_output.cpp',
)
libmir = static_library('mir', mir_sources, dependencies: util_dep, override_options: unity)
mir_dep = declare_dependency(link_with: libmir, dependencies: util_dep)

mir_test_support = files('tests/generator.cpp', 'tests/machines.cpp')
unit_tests += {'mir': {'sources': mir_test_support + files('tests/check_test.cpp', 'tests/generated_test.cpp',
                                                           'tests/interpreter.cpp', 'tests/passes_test.cpp'),
                       'dependencies': mir_dep}}
executable('mir-bench', 'tests/bench.cpp', mir_test_support, dependencies: mir_dep, build_by_default: false)
