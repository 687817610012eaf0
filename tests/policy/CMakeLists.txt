bulkhead_tests(policy)
