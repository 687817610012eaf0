bulkhead_tests(zones)
add_dependencies(zones_tests bulkhead-launcher bulkhead-init bulkhead-stub bulkhead-bridge)
