bulkhead_library(policy USES base)

foreach(library psl idn2 unistring yaml)
  find_library(${library}_archive lib${library}.a REQUIRED)
  target_link_libraries(policy PRIVATE ${${library}_archive})
endforeach()
