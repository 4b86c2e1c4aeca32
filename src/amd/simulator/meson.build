librdna_simulator = static_library('rdna_simulator', files(
  'descriptor.cpp',
  'executable.cpp',
  'image.cpp',
  'image_descriptor.cpp',
  'image_layout.cpp',
  'launch.cpp',
  'launch_pixels.cpp',
  'launch_primitives.cpp',
  'memory_access.cpp',
  'scalar_alu.cpp',
  'vector_alu.cpp',
  'vector_ops.cpp',
  'wave.cpp',
), dependencies: [rdna_isa_dep, runtime_dep])
rdna_simulator_dep = declare_dependency(link_with: librdna_simulator, dependencies: [rdna_isa_dep, runtime_dep])
simulator_deps += rdna_simulator_dep
