bulkhead_library(proxy USES base policy credentials)
