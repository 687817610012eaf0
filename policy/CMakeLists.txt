bulkhead_library(policy USES base)
