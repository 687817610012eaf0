bulkhead_library(credentials USES base policy)
bulkhead_embed(credentials prices.json)
# Only keeper/ uses cpp-httplib, so only bulkhead-keeper loads it.
target_link_libraries(credentials PRIVATE ZLIB::ZLIB PkgConfig::httplib)

bulkhead_helper(bulkhead-keeper keeper/keeper_main.cpp credentials)

# Static, because it runs in zones whose image may have no C library. The archive is named as a file,
# since its target would bring shared libraries along.
bulkhead_helper(bulkhead-complete complete_main.cpp -static $<TARGET_FILE:base>)
target_include_directories(bulkhead-complete PRIVATE ${PROJECT_BINARY_DIR}/include/base)
add_dependencies(bulkhead-complete base)
