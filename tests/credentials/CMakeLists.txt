bulkhead_tests(credentials ZLIB::ZLIB PkgConfig::httplib)
add_dependencies(credentials_tests bulkhead-keeper bulkhead-complete)
