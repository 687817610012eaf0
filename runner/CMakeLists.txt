bulkhead_library(runner USES base policy zones credentials proxy clone)
target_link_libraries(runner PRIVATE CLI11::CLI11)

add_executable(bulkhead cli/bulkhead_main.cpp)
target_link_libraries(bulkhead PRIVATE runner)
set_target_properties(bulkhead PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
add_dependencies(bulkhead helpers)
