bulkhead_library(clone USES base policy zones)
target_link_libraries(clone PRIVATE ZLIB::ZLIB)
bulkhead_helper(bulkhead-remover remover_main.cpp clone)
