find_package(GTest REQUIRED)

# Tests spend their time in the product and the kernel; optimising them would only slow the build.
add_compile_options(-O0 -U_FORTIFY_SOURCE)
add_compile_definitions(BULKHEAD_PROGRAM="$<TARGET_FILE:bulkhead>" BULKHEAD_SOURCE_DIR="${PROJECT_SOURCE_DIR}")

add_subdirectory(support)

# bulkhead_tests(LIBRARY...) makes one test program of the current folder. It sits beside bulkhead, so
# that it finds the same helper programs.
function(bulkhead_tests)
  cmake_path(GET CMAKE_CURRENT_SOURCE_DIR FILENAME folder)
  add_executable(${folder}_tests)
  bulkhead_sources(${folder}_tests)
  target_link_libraries(${folder}_tests PRIVATE test_support ${ARGN})
  set_target_properties(${folder}_tests PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
  add_test(NAME ${folder} COMMAND ${folder}_tests --gtest_brief=1)
endfunction()

file(GLOB lists CONFIGURE_DEPENDS */CMakeLists.txt)
list(FILTER lists EXCLUDE REGEX "/support/CMakeLists")
foreach(list IN LISTS lists)
  cmake_path(GET list PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()
