# Each row may use the rows above it. The folders of one row can't see each other.
set(above base policy zones credentials proxy clone)
foreach(row
    "record"
    "scan"
    "agents"
    "receipt"
    "egress"
    "host"
    "engine"
    "checks;context"
    "outlets;oversight"
    "loops"
    "session"
    "review;fleet;demo"
    "cli")
  foreach(folder IN LISTS row)
    bulkhead_library(runner_${folder} IN ${folder} USES ${above})
  endforeach()
  list(TRANSFORM row PREPEND runner_ OUTPUT_VARIABLE above)
endforeach()
add_library(runner ALIAS runner_cli)

target_link_libraries(runner_cli PRIVATE CLI11::CLI11)
find_library(PUGIXML_ARCHIVE libpugixml.a REQUIRED)
target_link_libraries(runner_scan PRIVATE ${PUGIXML_ARCHIVE})

foreach(file agent.sh price.sh tests/price_test.sh)
  bulkhead_embed(runner_demo demo/sample/${file})
endforeach()
bulkhead_embed(runner_checks checks/node_runners.cjs)
foreach(kind html css js)
  bulkhead_embed(runner_review review/page/report.${kind})
endforeach()
bulkhead_embed(runner_outlets ../deploy/github/repair.yml)
foreach(file step.sh process.mjs)
  bulkhead_embed(runner_outlets outlets/orchestrators/${file})
endforeach()
bulkhead_static_helper(bulkhead-complete agents/complete_main.cpp)
bulkhead_helper(bulkhead-scripted-model demo/scripted_model_main.cpp base httplib::httplib)
bulkhead_helper(bulkhead-serve review/serve_main.cpp base httplib::httplib)
bulkhead_helper(bulkhead-post outlets/post_main.cpp credentials)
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
