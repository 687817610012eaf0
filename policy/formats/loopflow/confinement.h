#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "policy/formats/loopflow/sources.h"

namespace bulkhead::policy::loopflow {

// What the files of a run say about its zones, its spend and who it is. A run has one set of zones and one
// budget, so the tightest word of any file holds for all of it.
class Confinement {
 public:
  // What can't be enforced becomes a refusal in the source's document.
  void take(Source& source);

  std::vector<Request> requests() const;
  void lower(RunSettings& settings) const;
  // As in the IR's config, for the receipt.
  base::Json to_json() const;

 private:
  void take_network(const base::Json& sandbox, Document& document);
  void take_caps(const base::Json& sandbox, Document& document);

  std::optional<base::Strings> hosts_;  // nothing: no file speaks of the network
  base::Strings unreachable_;
  std::optional<double> cpus_;
  std::optional<std::uint64_t> memory_;
  std::optional<Duration> time_;
  std::optional<double> usd_;
  std::string runs_as_;
  std::string runner_;
};

}  // namespace bulkhead::policy::loopflow
