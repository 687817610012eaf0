bulkhead_tests(runner)
add_dependencies(containers_tests bulkhead)
