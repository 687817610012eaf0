#include "zones/given_variables.h"

#include <algorithm>
#include <array>
#include <cstdio>
#include <mutex>
#include <set>

#include <fmt/format.h>

namespace bulkhead::zones {
namespace {

struct ListVariable {
  std::string_view name;
  const char* separator;
};
constexpr auto kListVariables = std::to_array<ListVariable>({{"NO_PROXY", ","},
                                                             {"no_proxy", ","},
                                                             {"JAVA_TOOL_OPTIONS", " "},
                                                             {"MAVEN_OPTS", " "},
                                                             {"MAVEN_ARGS", " "},
                                                             {"GRADLE_OPTS", " "},
                                                             {"NODE_OPTIONS", " "},
                                                             {"GOFLAGS", " "},
                                                             {"LD_PRELOAD", ":"}});

std::string_view remedy_for(const std::string& name, const std::string& value) {
  if (base::to_lower(name).ends_with("_proxy")) return "; --egress-proxy URL chains through your proxy";
  const bool names_authorities = value.starts_with(kSupportDir) && value.ends_with(".pem");
  return names_authorities ? "; --upstream-ca FILE adds your certificates" : "";
}

class GivenVariables final : public Runtime {
 public:
  GivenVariables(std::unique_ptr<Runtime> runtime, base::Environment given)
      : runtime_(std::move(runtime)), given_(std::move(given)) {
    // Clients read one spelling or the other.
    if (given_.contains("NO_PROXY")) given_.emplace("no_proxy", given_["NO_PROXY"]);
    if (given_.contains("no_proxy")) given_.emplace("NO_PROXY", given_["no_proxy"]);
  }

  StepResult run(const Step& step) override {
    Step joined = step;
    for (auto& [name, value] : joined.env) {
      const auto given = given_.find(name);
      if (given == given_.end() || given->second == value) continue;
      const auto* list = std::ranges::find(kListVariables, name, &ListVariable::name);
      if (list == kListVariables.end()) {
        tell_once(name, value, step.zone);
      } else if (!given->second.empty()) {
        value = given->second + list->separator + value;
      }
    }
    return runtime_->run(joined);
  }

  std::vector<Layer> layers() const override { return runtime_->layers(); }
  std::optional<base::Owner> owner() const override { return runtime_->owner(); }

 private:
  void tell_once(const std::string& name, const std::string& value, policy::Zone zone) {
    const std::scoped_lock one_at_a_time(mutex_);
    if (!told_.insert(name).second) return;
    const std::string notice =
        fmt::format("bulkhead: --env {} is replaced in the {} zone, which needs its own value{}\n",
                    base::printable(name), policy::name(zone), remedy_for(name, value));
    std::fputs(notice.c_str(), stderr);
  }

  std::unique_ptr<Runtime> runtime_;
  base::Environment given_;
  std::mutex mutex_;
  std::set<std::string> told_;
};

}  // namespace

std::unique_ptr<Runtime> keeping_given_variables(std::unique_ptr<Runtime> runtime, base::Environment given) {
  if (given.empty()) return runtime;
  return std::make_unique<GivenVariables>(std::move(runtime), std::move(given));
}

}  // namespace bulkhead::zones
