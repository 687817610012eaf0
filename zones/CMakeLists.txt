bulkhead_library(zones USES base policy)
