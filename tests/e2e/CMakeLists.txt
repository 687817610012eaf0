bulkhead_tests(runner)
add_dependencies(e2e_tests bulkhead)
