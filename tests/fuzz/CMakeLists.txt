# NAME_fuzzer.cpp is a libFuzzer program, whose first inputs are in seeds/NAME. It needs Clang, and is built only
# when asked for by name, which `tests/fuzz/run NAME` does.
set(library_of_clone_fuzzer clone)
file(GLOB fuzzers CONFIGURE_DEPENDS *_fuzzer.cpp)
foreach(source IN LISTS fuzzers)
  cmake_path(GET source STEM name)
  add_executable(${name} EXCLUDE_FROM_ALL ${source})
  target_include_directories(${name} PRIVATE ${PROJECT_BINARY_DIR}/include/tests)
  target_link_options(${name} PRIVATE -fsanitize=fuzzer)
  if(NOT DEFINED library_of_${name})
    set(library_of_${name} proxy)
  endif()
  target_link_libraries(${name} PRIVATE ${library_of_${name}})
endforeach()
