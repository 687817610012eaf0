bulkhead_library(base)
target_link_libraries(base PUBLIC fmt::fmt-header-only nlohmann_json::nlohmann_json OpenSSL::Crypto
                                  Threads::Threads)
set_source_files_properties(helper_program.cpp PROPERTIES
                            COMPILE_DEFINITIONS BULKHEAD_VERSION="${PROJECT_VERSION}")
# The static launcher links some of these files, and must not drag in the ones that need OpenSSL.
set_target_properties(base PROPERTIES UNITY_BUILD OFF)

# An archive of its own keeps Boost's static objects out of the static helpers, which link base's archive alone.
get_target_property(sources base SOURCES)
list(FILTER sources EXCLUDE REGEX "subprocess\\.cpp$")
set_target_properties(base PROPERTIES SOURCES "${sources}")
add_library(base_subprocess STATIC subprocess.cpp)
target_link_libraries(base_subprocess PRIVATE base Boost::headers)
target_link_libraries(base PUBLIC base_subprocess)
# Until 1.86, Boost.Process v2 is headers alone.
if(Boost_VERSION VERSION_GREATER_EQUAL 1.86)
  find_package(Boost CONFIG REQUIRED COMPONENTS process)
  target_link_libraries(base_subprocess PRIVATE Boost::process)
endif()
