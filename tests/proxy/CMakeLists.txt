bulkhead_tests(runner OpenSSL::SSL)
add_dependencies(proxy_tests helpers)
