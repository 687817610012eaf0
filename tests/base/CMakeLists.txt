bulkhead_tests(base)
