bulkhead_library(credentials USES base policy)
bulkhead_embed(credentials prices.json)
bulkhead_embed(credentials openrouter_prices.json)
# Only services/ uses cpp-httplib, so only the helpers that call a service load it.
target_link_libraries(credentials PRIVATE Boost::headers ZLIB::ZLIB httplib::httplib)

bulkhead_helper(bulkhead-keeper keeper/keeper_main.cpp credentials)

