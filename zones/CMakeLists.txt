find_library(LIBCAP libcap.a REQUIRED)
find_library(LIBSECCOMP seccomp REQUIRED)

bulkhead_library(zones USES base policy)
target_link_libraries(zones PRIVATE ${LIBCAP})

# libseccomp takes a millisecond to compile the tables, so that is done here and not at each start.
add_executable(compile_filters kernel/compile_filters_main.cpp)
target_include_directories(compile_filters PRIVATE ${PROJECT_BINARY_DIR}/include/zones)
target_link_libraries(compile_filters PRIVATE ${LIBSECCOMP})
add_custom_command(OUTPUT filters.cpp COMMAND compile_filters filters.cpp DEPENDS compile_filters)
target_sources(zones PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/filters.cpp)

# The archives are named as files, since their targets would bring shared libraries along.
function(static_zone_helper name source)
  bulkhead_helper(${name} ${source} ${BULKHEAD_STATIC} $<TARGET_FILE:zones> $<TARGET_FILE:base> ${LIBCAP})
  target_include_directories(${name} PRIVATE $<TARGET_PROPERTY:zones,INCLUDE_DIRECTORIES>)
  add_dependencies(${name} zones base)
endfunction()
static_zone_helper(bulkhead-launcher native/launcher/launcher_main.cpp)
static_zone_helper(bulkhead-init container/init_main.cpp)
static_zone_helper(bulkhead-stub apart/stub_main.cpp)
static_zone_helper(bulkhead-bridge bridge/bridge_main.cpp)

# Loaded into programs of any language, so it must need nothing of the C++ runtime.
add_library(bulkhead-clock MODULE clock/clock_main.cpp)
target_compile_options(bulkhead-clock PRIVATE -fno-exceptions -fno-threadsafe-statics -fno-sanitize=all)
target_link_options(bulkhead-clock PRIVATE -fno-sanitize=all)
set_target_properties(bulkhead-clock PROPERTIES PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/libexec)
add_dependencies(helpers bulkhead-clock)
install(TARGETS bulkhead-clock DESTINATION lib/bulkhead/libexec)
