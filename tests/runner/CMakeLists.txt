bulkhead_tests(runner)
add_dependencies(runner_tests bulkhead-complete)
