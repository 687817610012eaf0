cmake_minimum_required(VERSION 3.25)
project(bulkhead VERSION 0.3.0 LANGUAGES CXX)

option(BULKHEAD_TESTS "Build the tests" ON)
option(BULKHEAD_UNITY "Compile each folder as one unit: a faster full build, a slower rebuild" ON)

option(BULKHEAD_SANITIZE "Build with ASan and UBSan; see tests/sanitize.sh" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=2")
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
# A library needs only the headers of those that it uses, so it need not wait for them to be built.
set(CMAKE_OPTIMIZE_DEPENDENCIES ON)

# Warnings are errors for the compiler that CI has. One that a later compiler learns must not stop an install.
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
  add_compile_options(-Werror)
endif()
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers -fstack-protector-strong
                    -ffunction-sections -fdata-sections)
# GCC 12 reports these inside std::string and std::optional once it has inlined them.
add_compile_options("$<$<CXX_COMPILER_ID:GNU>:-Wno-restrict;-Wno-maybe-uninitialized>")
add_compile_definitions(_GLIBCXX_ASSERTIONS)
# Each shared library costs start-up time, which `bulkhead exec` pays on every call.
add_link_options(-static-libstdc++ -static-libgcc LINKER:--as-needed,--gc-sections,-z,relro,-z,now)

# For the helpers that run where there may be no C library. ASan can't be linked that way.
set(BULKHEAD_STATIC -static)
if(BULKHEAD_SANITIZE)
  unset(BULKHEAD_STATIC)
  add_library(sanitizer_defaults OBJECT tests/sanitizer_defaults.cpp)
  link_libraries(sanitizer_defaults)
  add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all -g1)
  add_link_options(-fsanitize=address,undefined)
endif()

include(deploy/targets.cmake)

find_package(CLI11 REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(OpenSSL 3 REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
find_package(ZLIB REQUIRED)
find_package(Boost 1.81 CONFIG REQUIRED)
# Upstream describes cpp-httplib to CMake, and Debian to pkg-config.
pkg_check_modules(cpp_httplib IMPORTED_TARGET cpp-httplib QUIET)
if(cpp_httplib_FOUND)
  add_library(httplib::httplib ALIAS PkgConfig::cpp_httplib)
else()
  find_package(httplib CONFIG REQUIRED)
endif()

include(deploy/install.cmake)
foreach(folder base policy zones credentials proxy clone runner)
  add_subdirectory(${folder})
endforeach()

if(BULKHEAD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
