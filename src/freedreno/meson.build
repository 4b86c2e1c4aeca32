subdir('isa')
subdir('simulator')
