#include "zones/native/step_plan.h"

#include <stdexcept>

#include <fmt/format.h>

#include "zones/view/view.h"

namespace bulkhead::zones {

StepPlan plan_step(const Step& step, const policy::ZonePolicy& policy,
                   const base::Environment& zone_variables) {
  if (step.argv.empty()) throw std::invalid_argument("a step needs a command");
  const auto host_path = [](const base::Path& path) { return path.empty() ? "" : absolute(path).string(); };
  const bool setup = step.zone == policy::Zone::setup;
  const std::string_view top = step.work_path.empty() ? kWorkDir : step.work_path;
  StepPlan plan{.argv = step.argv,
                .cwd = step.cwd.empty() ? std::string(top) : fmt::format("{}/{}", top, step.cwd),
                .work = host_path(step.work),
                .borrowed_work = step.borrowed_work,
                .keep_home = setup,
                .read_only = step.read_only,
                .egress = step.egress.has_value(),
                .terminal = step.terminal.has_value(),
                // A service may need what set-up has yet to install.
                .services_optional = setup,
                .timeout = step.timeout.value_or(policy.limits.step_timeout),
                .home_links = step.home_links,
                .work_path = step.work_path};
  if (!step.home.empty() && (setup || !std::filesystem::is_empty(step.home)))
    plan.home = host_path(step.home);
  if (step.egress) plan.ports = step.egress->ports;
  if (step.services) plan.services = policy.services;
  for (const auto& mount : step.mounts) plan.mounts.push_back({host_path(mount.host), mount.inside});
  for (const auto& cover : step.covers) plan.covers.push_back({host_path(cover.host), cover.inside});
  std::ranges::move(links_for_mounts(policy.mounts_ro), std::back_inserter(plan.home_links));
  base::Environment variables = step.env;
  variables.insert(zone_variables.begin(), zone_variables.end());
  for (const auto& [name, value] : variables) plan.env.push_back(name + "=" + value);
  return plan;
}

std::vector<DiskMeter*> DiskMeters::written_by(const StepPlan& plan, std::uint64_t limit) {
  std::vector<DiskMeter*> disks;
  for (const std::string& folder : {plan.work, plan.keep_home ? plan.home : ""}) {
    if (!folder.empty()) disks.push_back(&meters_.try_emplace(folder, folder, limit).first->second);
  }
  return disks;
}

}  // namespace bulkhead::zones
