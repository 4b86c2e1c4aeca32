subdir('isa')
subdir('simulator')
subdir('ir3')
