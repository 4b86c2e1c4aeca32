nir_generated_headers = []
nir_generated_sources = []
foreach name : ['opcodes.h', 'builder_methods.inc']
  nir_generated_headers += custom_target(name, input: ['tables' / name + '.mako', 'tables/opcodes.py'], output: name,
                                         command: [render_template, '@INPUT@', '@OUTPUT@'])
endforeach
foreach name : ['op_info.cpp', 'evaluate.cpp']
  nir_generated_sources += custom_target(name, input: ['tables' / name + '.mako', 'tables/opcodes.py'], output: name,
                                         command: [render_template, '@INPUT@', '@OUTPUT@'])
endforeach
nir_rule_tables = files('tables/algebraic_rules.py', 'tables/rule_compiler.py', 'tables/opcodes.py')
nir_generated_sources += custom_target('rules.cpp', input: ['tables/rules.cpp.mako', nir_rule_tables], output: 'rules.cpp',
                                       command: [render_template, '@INPUT@', '@OUTPUT@'])

nir_sources = files(
  'analysis/aliasing.cpp',
  'analysis/analysis.cpp',
  'analysis/divergence.cpp',
  'analysis/known_bits.cpp',
  'analysis/linear_offset.cpp',
  'analysis/trip_count.cpp',
  'form/arithmetic.cpp',
  'form/builder.cpp',
  'form/builder_control_flow.cpp',
  'form/explain.cpp',
  'form/idioms.cpp',
  'form/parse.cpp',
  'form/print.cpp',
  'form/rewriter.cpp',
  'form/text_header.cpp',
  'form/validate.cpp',
  'form/value_table.cpp',
  'lowering/expand_bits.cpp',
  'lowering/expand_division.cpp',
  'lowering/expand_doubles.cpp',
  'lowering/int64_math.cpp',
  'lowering/lower_blocks.cpp',
  'lowering/lower_doubles.cpp',
  'lowering/lower_float_atomics.cpp',
  'lowering/lower_int64.cpp',
  'lowering/lower_intrinsics.cpp',
  'lowering/lower_robust_access.cpp',
  'lowering/lower_small_accesses.cpp',
  'lowering/lower_small_types.cpp',
  'lowering/lower_subgroups.cpp',
  'lowering/lower_variables.cpp',
  'lowering/outputs.cpp',
  'lowering/shared_lowering.cpp',
  'lowering/soft_double.cpp',
  'lowering/soft_double_exact.cpp',
  'named_passes.cpp',
  'optimization/dead_code.cpp',
  'optimization/flatten_ifs.cpp',
  'optimization/fuse_multiply_add.cpp',
  'optimization/merge_ifs.cpp',
  'optimization/move_instructions.cpp',
  'optimization/optimize.cpp',
  'optimization/promote_variables.cpp',
  'optimization/promotion_plan.cpp',
  'optimization/reassociate.cpp',
  'optimization/rule_matcher.cpp',
  'optimization/unroll_loops.cpp',
  'optimization/unroll_policy.cpp',
  'optimization/vectorize_memory.cpp',
  'scheduling/schedule.cpp',
  'scheduling/schedule_graph.cpp',
  'scheduling/schedule_latency.cpp',
  'scheduling/schedule_lifetimes.cpp',
  'scheduling/schedule_pressure.cpp',
  'scheduling/schedule_print.cpp',
)

libnir = static_library('nir', nir_sources, nir_generated_headers, nir_generated_sources, dependencies: util_dep,
                        override_options: unity)
nir_dep = declare_dependency(link_with: libnir, sources: nir_generated_headers, dependencies: util_dep)

nir_rule_table = custom_target('rule_table.inc', input: ['tests/rule_table.inc.mako', nir_rule_tables],
                               output: 'rule_table.inc', command: [render_template, '@INPUT@', '@OUTPUT@'])
unit_tests += {'nir': {'dependencies': nir_dep, 'sources': [nir_rule_table, files(
  'tests/analysis_test.cpp',
  'tests/evaluate_test.cpp',
  'tests/passes_test.cpp',
  'tests/rules_test.cpp',
  'tests/schedule_test.cpp',
)]}}
