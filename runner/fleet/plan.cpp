#include "runner/fleet/plan.h"

#include <fmt/format.h>

#include "base/crypto.h"
#include "base/helper_program.h"
#include "base/json.h"
#include "policy/settings/setting.h"

namespace bulkhead::runner::fleet {
namespace {

constexpr int kPlanVersion = 1;
constexpr const char* kPlanFile = "plan.json";
constexpr const char* kMembersFile = "repositories.txt";

Plan read_plan(const base::Path& folder) {
  const base::Json stored = base::Json::parse(base::read_file(folder / kPlanFile));
  if (stored.at("v") != kPlanVersion || stored.at("bulkhead") != base::version()) {
    throw policy::UsageError(
        fmt::format("bulkhead {} wrote it, and the image has {}; render it with the image's release",
                    stored.value("bulkhead", "?"), base::version()));
  }
  Plan plan{.name = stored.at("name"),
            .members = read_members(base::read_file(folder / kMembersFile), kMembersFile).members,
            .settings = policy::settings_from_json(stored.at("settings")),
            .authorities = stored.at("authorities"),
            .retries = stored.at("retries"),
            .resume = stored.at("resume")};
  for (const auto& url : stored.at("submodules_from"))
    plan.submodule_folders.push_back(Remote::parse(url.get<std::string>()));
  return plan;
}

}  // namespace

std::map<std::string, std::string> Plan::files() const {
  base::Json folders = base::Json::array();
  for (const Remote& folder : submodule_folders) folders.push_back(folder.url());
  const base::Json stored{{"v", kPlanVersion},
                          {"bulkhead", base::version()},
                          {"name", name},
                          {"retries", retries},
                          {"resume", resume},
                          {"submodules_from", folders},
                          {"authorities", authorities},
                          {"settings", policy::settings_to_json(settings)}};
  return {{kPlanFile, base::to_text(stored) + "\n"}, {kMembersFile, members_text(members)}};
}

Plan Plan::load(const base::Path& folder) {
  try {
    return read_plan(folder);
  } catch (const std::exception& error) {
    throw policy::UsageError(
        fmt::format("can't use the plan of `bulkhead fleet` in {}: {}", folder.string(), error.what()));
  }
}

std::string Plan::loop_digest() const {
  policy::RunSettings uncapped = settings;
  policy::copy_caps({}, uncapped);
  return base::sha256_hex(base::to_text(policy::settings_to_json(uncapped)));
}

}  // namespace bulkhead::runner::fleet
