subdir('auxiliary/tgsi')

libgallium_drivers = static_library('gallium_drivers', files(
  'drivers/chips.cpp',
  'drivers/i915/i915.cpp',
  'drivers/i915/i915_peephole.cpp',
  'drivers/r300/r300.cpp',
  'drivers/softpipe/softpipe.cpp',
), dependencies: tgsi_dep, override_options: unity)
gallium_drivers_dep = declare_dependency(link_with: libgallium_drivers, dependencies: tgsi_dep)

subdir('auxiliary/ntt')

backend_deps += [ntt_dep, gallium_drivers_dep]
simulator_deps += [tgsi_machine_dep, gallium_drivers_dep]

# These join the driver's own TGSI tests in one program.
gallium_tests = files('auxiliary/ntt/tests/allocation_test.cpp', 'auxiliary/ntt/tests/bound_test.cpp',
                      'auxiliary/tgsi/tests/machine_test.cpp',
                      'drivers/tests/rules_test.cpp', '../driver/tgsi/tests/limits_test.cpp')
