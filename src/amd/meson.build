subdir('isa')
subdir('compiler')
subdir('simulator')

unit_tests += {'rdna': {'dependencies': rdna_simulator_dep, 'sources': files(
  'isa/tests/isa_test.cpp',
  'isa/tests/rdna3_isa_test.cpp',
  'simulator/tests/arithmetic_test.cpp',
  'simulator/tests/image_test.cpp',
  'simulator/tests/launch_test.cpp',
  'simulator/tests/memory_test.cpp',
  'simulator/tests/rdna3_test.cpp',
  'simulator/tests/simulator_test.cpp',
)}}
