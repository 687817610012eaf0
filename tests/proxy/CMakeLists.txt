bulkhead_tests(runner OpenSSL::SSL ZLIB::ZLIB)
add_dependencies(proxy_tests helpers)
