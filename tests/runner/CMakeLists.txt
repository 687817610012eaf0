bulkhead_tests(runner)
