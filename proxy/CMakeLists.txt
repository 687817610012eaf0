bulkhead_library(proxy USES base policy credentials)
# Only io/ uses libssl, and only the proxy's own program uses io/.
target_link_libraries(proxy PRIVATE Boost::headers OpenSSL::SSL)
# In a unity build GCC takes each source for a header, and objects to file-local types in coroutine frames.
target_compile_options(proxy PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
