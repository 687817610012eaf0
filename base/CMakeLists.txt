bulkhead_library(base)
target_link_libraries(base PUBLIC fmt::fmt-header-only nlohmann_json::nlohmann_json OpenSSL::Crypto
                                  Threads::Threads)
set_source_files_properties(helper_program.cpp PROPERTIES
                            COMPILE_DEFINITIONS BULKHEAD_VERSION="${PROJECT_VERSION}")
# The static launcher links some of these files, and must not drag in the ones that need OpenSSL.
set_target_properties(base PROPERTIES UNITY_BUILD OFF)
