bulkhead_tests(clone)
add_dependencies(clone_tests bulkhead-remover)
