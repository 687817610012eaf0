bulkhead_tests(clone)
