#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/json_fwd.h"
#include "policy/check.h"
#include "policy/context.h"
#include "policy/egress.h"
#include "policy/hermetic.h"
#include "policy/model.h"
#include "policy/oversight.h"
#include "policy/path_guard.h"
#include "policy/progress.h"
#include "policy/zone.h"

namespace bulkhead::policy {

inline const std::string kDefaultPlan = ".small/plan.small.yml";

struct LoopSettings {
  std::string name;
  // With a plan, the loop is a task list: the path of a SMALL plan, from where the run starts.
  std::string plan;
  // The agent is a shell command or a named harness.
  std::string exec;
  std::string agent;
  std::string prompt;
  bool interactive = false;  // a person drives the agent, in its own interface
  std::string agent_config;  // a folder with the operator's own instructions and skills
  bool agent_hooks = false;  // the repository's hooks and MCP servers
  bool commands_beside_agent = false;
  std::string setup;
  bool fresh_setup = false;
  int max_iterations = 10;
  int no_progress_k = 3;
  std::optional<Duration> max_duration;
  Duration max_wait = std::chrono::hours(6);  // for a provider, in one iteration
  std::string on_halt;                        // runs on the host
  // The rest are for a loop file that has steps of its own.
  base::Strings harnesses;     // those that its steps name
  base::Strings inputs;        // NAME=VALUE
  base::Strings step_network;  // the shell steps that get the allowlist
};

inline constexpr std::string_view kLoopYmlFormat = "loop.yml";

// The loop file, as it was when the run started. All is empty for a run made of flags.
struct FrozenFile {
  std::string format;
  std::string name;
  std::string sha256;
  std::string program;  // JSON text, for a format that has a driver of its own
  // From the top of the run's repository; nothing for a file that is outside it.
  std::optional<std::string> folder;
};

// Where the operator lets a loop file's git policy send the result.
struct PublishSettings {
  std::string remote;      // a remote's name, a URL or an absolute path
  std::string repository;  // OWNER/NAME on GitHub, for a pull request
};

// All that a run was told. It never holds a key. Each member has a row in settings/table.cpp.
struct RunSettings {
  FrozenFile file;
  LoopSettings loop;
  CheckSettings check;
  ContextSettings context;
  AcceptanceSettings acceptance;
  ProgressSettings progress;
  FeasibilitySettings feasibility;
  RevalidationSettings revalidate;
  BlockedPaths paths;
  ZonePolicy zones;
  HermeticSettings hermetic;
  EgressSettings egress;
  ModelSettings model;
  BudgetPolicy budget;
  OversightSettings oversight;
  PublishSettings publish;
  int success_exit_code = 0;
};

// A member that the JSON lacks keeps its default, so that runs stored by an earlier release still open.
base::Json settings_to_json(const RunSettings& settings);
RunSettings settings_from_json(const base::Json& object);
// For the journal and the receipt, which others read: without variables' values and URLs' passwords.
base::Json public_settings(const RunSettings& settings);

}  // namespace bulkhead::policy
