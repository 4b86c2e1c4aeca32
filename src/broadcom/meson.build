subdir('qpu')
