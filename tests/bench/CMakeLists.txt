# Benchmarks are built only when asked for by name, and are no part of the test run.
add_executable(proxy_bench EXCLUDE_FROM_ALL proxy_bench.cpp ../proxy/peers.cpp ../proxy/rig.cpp)
target_link_libraries(proxy_bench PRIVATE test_support runner OpenSSL::SSL)
set_target_properties(proxy_bench PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
add_dependencies(proxy_bench helpers)

add_executable(audit_bench EXCLUDE_FROM_ALL audit_bench.cpp)
target_link_libraries(audit_bench PRIVATE test_support runner)
set_target_properties(audit_bench PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
add_dependencies(audit_bench bulkhead)
