# How a folder becomes a target.

# bulkhead_sources(TARGET [SUBFOLDER]) gives TARGET every source beneath the current folder, except a program's
# `*_main.cpp`. In a unity build each subfolder is one unit, so file-local names must differ within it.
function(bulkhead_sources target)
  set(top ${CMAKE_CURRENT_SOURCE_DIR} ${ARGN})
  list(JOIN top / top)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} ${top}/*.cpp ${top}/*.h)
  list(FILTER sources EXCLUDE REGEX "_main\\.cpp$")
  foreach(source IN LISTS sources)
    cmake_path(GET source PARENT_PATH folder)
    string(MAKE_C_IDENTIFIER "${target}_${folder}" unit)
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${unit})
  endforeach()
  target_sources(${target} PRIVATE ${sources})
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${BULKHEAD_UNITY} UNITY_BUILD_MODE GROUP
                                             LINKER_LANGUAGE CXX)
endfunction()

# bulkhead_library(NAME [IN SUBFOLDER] [USES LIBRARY...]) makes the current folder, or one within it, a library.
# It sees the headers of the libraries that it USES and of no others, so a forbidden dependency does not compile.
function(bulkhead_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" IN USES)
  add_library(${name} STATIC)
  bulkhead_sources(${name} ${arg_IN})
  cmake_path(GET CMAKE_CURRENT_SOURCE_DIR FILENAME folder)
  string(JOIN / folder ${folder} ${arg_IN})
  set(view ${PROJECT_BINARY_DIR}/include/${name})
  cmake_path(GET folder PARENT_PATH parent)
  file(MAKE_DIRECTORY ${view}/${parent})
  file(CREATE_LINK ${PROJECT_SOURCE_DIR}/${folder} ${view}/${folder} SYMBOLIC)
  target_include_directories(${name} PUBLIC ${view})
  target_link_libraries(${name} PUBLIC ${arg_USES})
endfunction()

# bulkhead_helper(NAME SOURCE LIBRARY...) builds a program that bulkhead starts: see base/helper_program.h.
add_custom_target(helpers)
function(bulkhead_helper name source)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE ${ARGN})
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/libexec)
  add_dependencies(helpers ${name})
  install(TARGETS ${name} DESTINATION lib/bulkhead/libexec)
endfunction()

# bulkhead_static_helper(NAME SOURCE) builds one that runs in zones, whose image may have no C library. The
# archive is named as a file, since its target would bring shared libraries along.
function(bulkhead_static_helper name source)
  bulkhead_helper(${name} ${source} ${BULKHEAD_STATIC} $<TARGET_FILE:base>)
  target_include_directories(${name} PRIVATE ${PROJECT_BINARY_DIR}/include/base)
  add_dependencies(${name} base)
endfunction()

# bulkhead_embed(TARGET FILE) compiles a text file in. `#include "embedded/FILE.inc"` is its string literal.
function(bulkhead_embed target file)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
  file(READ ${CMAKE_CURRENT_SOURCE_DIR}/${file} text)
  string(REPLACE "../" "" name ${file})
  file(CONFIGURE OUTPUT ${CMAKE_CURRENT_BINARY_DIR}/embedded/${name}.inc
       CONTENT "R\"embedded(@text@)embedded\"\n" @ONLY)
  target_include_directories(${target} PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
endfunction()
