#pragma once

#include <vector>

#include "base/files.h"
#include "zones/native/protocol.h"

namespace bulkhead::zones {

// A step's links in $HOME. Init makes them once it is confined, so whatever set-up left there can lead it
// nowhere that the command couldn't go. From a home that is kept they are removed again.
class HomeLinks {
 public:
  explicit HomeLinks(const StepPlan& step);
  HomeLinks(const HomeLinks&) = delete;
  HomeLinks& operator=(const HomeLinks&) = delete;
  ~HomeLinks();

 private:
  void add(const HomeLink& link);

  bool home_is_kept_;
  std::vector<base::Path> made_;
};

}  // namespace bulkhead::zones
