# A project of its own: it takes tepui from pkg-config, or from a wrap in subprojects/.
project('gallium-driver', 'c', default_options: ['c_std=c11', 'warning_level=2'])

glslang = find_program('glslangValidator')
shaders = []
foreach stage : ['vert', 'frag']
  shaders += custom_target(input: 'textured.' + stage, output: 'textured_' + stage + '.h',
                           command: [glslang, '--quiet', '-V', '--vn', 'textured_' + stage, '@INPUT@', '-o', '@OUTPUT@'])
endforeach

executable('gallium-driver', 'main.c', 'program.c', 'virgl.c', shaders,
           dependencies: [dependency('tepui'), dependency('virglrenderer')])
