#pragma once

#include <map>
#include <string>

#include "policy/units.h"
#include "runner/outlets/launchers.h"

// What starts a loop's runs unattended, whatever its format: a systemd timer, or a GitHub Actions workflow.
namespace bulkhead::runner {

inline constexpr std::string_view kWorkflowTarget = "github";

struct ScheduledLoop {
  std::string name;  // fit for a unit or a file
  std::string cron;
  std::optional<policy::Duration> pause;  // after each run, where there is no cron
  bool on_push = false;
  base::Strings channels;
};

// Each gives contents by relative path, and throws policy::UsageError for a schedule that it can't keep.
// The timer starts `run.sh` in the order's folder.
std::map<std::string, std::string> timer_files(const ScheduledLoop& loop, const CompileOrder& order);
// The workflow runs the order's file, as it is in the commit that it checks out.
std::map<std::string, std::string> workflow_files(const ScheduledLoop& loop, const CompileOrder& order);

}  // namespace bulkhead::runner
