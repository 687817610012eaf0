bulkhead_library(proxy USES base policy credentials)
# Only io/ uses libssl, and only the proxy's own program uses io/.
target_link_libraries(proxy PRIVATE Boost::headers OpenSSL::SSL)
