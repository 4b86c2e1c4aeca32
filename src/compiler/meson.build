subdir('nir')
subdir('mir')
subdir('spirv')
subdir('glsl')
