subdir('qpu')
subdir('simulator')
subdir('compiler')
