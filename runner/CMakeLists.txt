bulkhead_library(runner USES base policy zones credentials proxy clone)
target_link_libraries(runner PRIVATE CLI11::CLI11)
find_library(PUGIXML_ARCHIVE libpugixml.a REQUIRED)
target_link_libraries(runner PRIVATE ${PUGIXML_ARCHIVE})

foreach(file agent.sh price.sh tests/price_test.sh)
  bulkhead_embed(runner demo/sample/${file})
endforeach()
bulkhead_helper(bulkhead-scripted-model demo/scripted_model_main.cpp base PkgConfig::httplib)
bulkhead_helper(bulkhead-post notify/post_main.cpp base PkgConfig::httplib)
bulkhead_static_helper(bulkhead-fetch engine/fetch_main.cpp)
bulkhead_helper(bulkhead-proxy egress/proxy_main.cpp proxy zones)

add_executable(bulkhead cli/bulkhead_main.cpp)
target_link_libraries(bulkhead PRIVATE runner)
set_target_properties(bulkhead PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
add_dependencies(bulkhead helpers)

# The program finds its helpers beside its real path, so PATH gets a link to it.
install(TARGETS bulkhead DESTINATION lib/bulkhead)
file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/link)
file(CREATE_LINK ../lib/bulkhead/bulkhead ${CMAKE_CURRENT_BINARY_DIR}/link/bulkhead SYMBOLIC)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/link/bulkhead DESTINATION bin)
