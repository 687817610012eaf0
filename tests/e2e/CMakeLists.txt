bulkhead_tests(runner httplib::httplib ZLIB::ZLIB)
add_dependencies(e2e_tests bulkhead)
