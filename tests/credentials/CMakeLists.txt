bulkhead_tests(credentials ZLIB::ZLIB httplib::httplib)
add_dependencies(credentials_tests bulkhead-keeper)
