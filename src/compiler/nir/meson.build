nir_generated_headers = []
nir_generated_sources = []
foreach name : ['opcodes.h', 'builder_methods.inc']
  nir_generated_headers += custom_target(name, input: [name + '.mako', 'opcodes.py'], output: name,
                                         command: [render_template, '@INPUT@', '@OUTPUT@'])
endforeach
foreach name : ['op_info.cpp', 'evaluate.cpp']
  nir_generated_sources += custom_target(name, input: [name + '.mako', 'opcodes.py'], output: name,
                                         command: [render_template, '@INPUT@', '@OUTPUT@'])
endforeach
nir_rule_tables = files('algebraic_rules.py', 'rule_compiler.py', 'opcodes.py')
nir_generated_sources += custom_target('rules.cpp', input: ['rules.cpp.mako', nir_rule_tables], output: 'rules.cpp',
                                       command: [render_template, '@INPUT@', '@OUTPUT@'])

nir_sources = files(
  'analysis.cpp',
  'builder.cpp',
  'builder_control_flow.cpp',
  'dead_code.cpp',
  'divergence.cpp',
  'expand_bits.cpp',
  'expand_division.cpp',
  'explain.cpp',
  'flatten_ifs.cpp',
  'fuse_multiply_add.cpp',
  'int64_math.cpp',
  'known_bits.cpp',
  'linear_offset.cpp',
  'lower_blocks.cpp',
  'lower_int64.cpp',
  'lower_intrinsics.cpp',
  'lower_robust_access.cpp',
  'lower_small_accesses.cpp',
  'lower_small_types.cpp',
  'lower_subgroups.cpp',
  'lower_variables.cpp',
  'move_instructions.cpp',
  'named_passes.cpp',
  'optimize.cpp',
  'parse.cpp',
  'print.cpp',
  'promote_variables.cpp',
  'promotion_plan.cpp',
  'reassociate.cpp',
  'rewriter.cpp',
  'rule_matcher.cpp',
  'schedule.cpp',
  'schedule_graph.cpp',
  'schedule_latency.cpp',
  'schedule_pressure.cpp',
  'text_header.cpp',
  'trip_count.cpp',
  'unroll_loops.cpp',
  'validate.cpp',
  'value_table.cpp',
  'vectorize_memory.cpp',
)

libnir = static_library('nir', nir_sources, nir_generated_headers, nir_generated_sources, dependencies: util_dep)
nir_dep = declare_dependency(link_with: libnir, sources: nir_generated_headers, dependencies: util_dep)

nir_rule_table = custom_target('rule_table.inc', input: ['tests/rule_table.inc.mako', nir_rule_tables],
                               output: 'rule_table.inc', command: [render_template, '@INPUT@', '@OUTPUT@'])
unit_tests += {'nir': {'dependencies': nir_dep, 'sources': [nir_rule_table, files(
  'tests/analysis_test.cpp',
  'tests/passes_test.cpp',
  'tests/rules_test.cpp',
  'tests/schedule_test.cpp',
)]}}
