driver_sources = files(
  'bound_launch.cpp',
  'device.cpp',
  'draw.cpp',
  'executor.cpp',
  'feedback.cpp',
  'fragments.cpp',
  'framebuffer.cpp',
  'image_shape.cpp',
  'launch.cpp',
  'nir/executor.cpp',
  'nir/fragment_stage.cpp',
  'nir/vertex_stages.cpp',
  'nir/wave.cpp',
  'nir/wave_alu.cpp', 'nir/wave_memory.cpp',
  'nir/wave_subgroup.cpp',
  'nir/wave_texture.cpp',
  'program.cpp',
  'raster_state.cpp',
  'tessellation.cpp',
)
if 'broadcom' in backends
  driver_sources += files('v3d/executor.cpp', 'v3d/fragment.cpp', 'v3d/geometry.cpp', 'v3d/positions.cpp',
                          'v3d/shader.cpp')
endif
if 'gallium' in backends
  driver_sources += files('tgsi/executor.cpp', 'tgsi/fragment_stage.cpp', 'tgsi/shader.cpp', 'tgsi/stage.cpp')
endif
if 'amd' in backends
  driver_sources += files('rdna/bound_shader.cpp', 'rdna/executor.cpp', 'rdna/geometry.cpp',
                          'rdna/staged_images.cpp')
endif
if 'freedreno' in backends
  driver_sources += files('a6xx/executor.cpp', 'a6xx/fragment.cpp', 'a6xx/geometry.cpp', 'a6xx/stage.cpp')
endif

driver_deps = [api_dep, runtime_dep, simulator_deps]
libdriver = static_library('driver', driver_sources, dependencies: driver_deps)
driver_dep = declare_dependency(link_with: libdriver, dependencies: driver_deps)
