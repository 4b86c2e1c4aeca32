subdir('qpu')
subdir('simulator')
