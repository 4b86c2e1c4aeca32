mesa_decoder_dep = declare_dependency(link_args: [mesa_build / 'src/freedreno/isa/libir3decode.a',
                                                  mesa_build / 'src/compiler/isaspec/libisaspec.a'])
unit_tests += {'mesa-disassembler': {'sources': files('../disassembler.cpp', 'disassembler_test.cpp'),
                                     'dependencies': [adreno_isa_dep, mesa_decoder_dep, mesa_util_dep]}}
