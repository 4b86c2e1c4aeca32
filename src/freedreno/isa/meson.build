adreno_isa_inputs = files('a6xx.xml', 'instruction_set.py')
adreno_opcodes_h = custom_target(input: ['opcodes.h.mako', adreno_isa_inputs], output: 'opcodes.h',
                                 command: [render_template, '@INPUT@', '@OUTPUT@'])
adreno_forms_cpp = custom_target(input: ['forms.cpp.mako', adreno_isa_inputs], output: 'forms.cpp',
                                 command: [render_template, '@INPUT@', '@OUTPUT@'])

libadreno_isa = static_library('adreno_isa', adreno_opcodes_h, adreno_forms_cpp,
                               files('counts.cpp', 'encoding.cpp', 'estimate.cpp', 'footprint.cpp', 'hazards.cpp',
                                     'operand_rules.cpp', 'parse.cpp', 'print.cpp', 'reconvergence.cpp',
                                     'validate.cpp'),
                               dependencies: util_dep, override_options: unity)
adreno_isa_dep = declare_dependency(link_with: libadreno_isa, sources: adreno_opcodes_h, dependencies: util_dep)

unit_tests += {'adreno-isa': {'sources': files('tests/assembly_test.cpp', 'tests/hazards_test.cpp'),
                              'dependencies': adreno_isa_dep}}

# For ci/suites/a630-reference.
if get_option('tests')
  executable('a630-check-listings', 'tests/check_listings.cpp', dependencies: adreno_isa_dep)
endif
