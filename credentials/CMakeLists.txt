bulkhead_library(credentials USES base policy)
