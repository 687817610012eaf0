bulkhead_library(clone USES base policy zones)
