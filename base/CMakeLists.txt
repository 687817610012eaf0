bulkhead_library(base)
target_link_libraries(base PUBLIC fmt::fmt-header-only nlohmann_json::nlohmann_json OpenSSL::Crypto
                                  Threads::Threads)
target_link_libraries(base PRIVATE Boost::headers)
# Until 1.86, Boost.Process v2 is headers alone.
if(Boost_VERSION VERSION_GREATER_EQUAL 1.86)
  find_package(Boost CONFIG REQUIRED COMPONENTS process)
  target_link_libraries(base PRIVATE Boost::process)
endif()
set_source_files_properties(helper_program.cpp PROPERTIES
                            COMPILE_DEFINITIONS BULKHEAD_VERSION="${PROJECT_VERSION}")
# The static launcher links some of these files, and must not drag in the ones that need OpenSSL.
set_target_properties(base PROPERTIES UNITY_BUILD OFF)
