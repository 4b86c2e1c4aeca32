link_sources = files('attributes.cpp', 'channels.cpp', 'check_limits.cpp', 'feedback.cpp', 'hoist.cpp', 'key_uses.cpp',
                     'link.cpp', 'lower_key.cpp', 'match.cpp', 'pack.cpp', 'patches.cpp', 'tessellation.cpp',
                     'transplant.cpp', 'varyings.cpp')
link_rule_sources = files('rules/declarations.cpp', 'rules/rules.cpp', 'rules/source_text.cpp', 'rules/stage.cpp',
                          'rules/uniforms.cpp', 'rules/varyings.cpp')
liblink = static_library('link', link_sources, link_rule_sources, dependencies: [spirv_dep, spirv_headers_dep],
                         override_options: unity)
link_dep = declare_dependency(link_with: liblink, dependencies: spirv_dep)
