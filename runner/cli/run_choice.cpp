#include "runner/cli/run_choice.h"

#include <cstring>

#include "clone/live_tree.h"
#include "policy/halt.h"
#include "runner/cli/flag_values.h"
#include "runner/cli/run_text.h"
#include "runner/engine/turn_folder.h"

namespace bulkhead::runner {
namespace {

// What the turn under way has changed so far.
base::Strings paths_being_edited(const RunStatus& status) {
  base::Strings paths;
  try {
    const auto tree = status.phase == Phase::running ? look_at_open_turn(status.run) : nullptr;
    if (!tree) return paths;
    for (const clone::Change& change : tree->repository().changes(tree->started_from(), tree->commit()))
      paths.push_back(change.path);
  } catch (const std::runtime_error&) {
    return {};  // `status` answers for any run; `diff` says what is wrong
  }
  return paths;
}

}  // namespace

void add_workdir_flag(Invocation& call) {
  const auto enter = [](const std::string& dir) {
    if (::chdir(dir.c_str()) != 0) throw policy::UsageError(std::strerror(errno));
  };
  call.option("--workdir", "DIR", enter, "Act as if started there");
}

void add_run_argument(Invocation& call, std::string& id) {
  add_workdir_flag(call);
  const auto choose = [&id](const std::string& text) {
    if (!id.empty() && id != text) throw policy::UsageError("name one run only");
    id = text_value(text);
  };
  call.option("RUN", "", choose, "A run's id; without one, this repository's latest run");
  call.option("--run-id", "ID", choose, "The same as RUN");
}

RunStatus show_status(Invocation& call, const RunDir& run) {
  RunStatus status = status_of(run);
  const base::Strings editing = paths_being_edited(status);
  call.result() = status.to_json();
  if (!editing.empty()) call.result()["editing"] = first_paths(editing);
  call.print("Run " + run.id() + ": " + describe_run(status, Palette(STDOUT_FILENO), editing));
  return status;
}

void tell_of_open_turn(const clone::LiveTree& tree) {
  tell("A turn is under way: this includes its edits so far, which are not recorded yet.");
  if (!tree.left_out().empty())
    tell("Left out, as too large or unreadable just now: " + base::join(first_paths(tree.left_out()), ", "));
}

std::unique_ptr<clone::Repository> open_repository(const RunDir& run) {
  if (!exists(run.repository())) {
    throw policy::Halt(
        policy::HaltReason::workspace_invalid,
        "`gc` has removed the commits of run " + run.id() + "; only its receipt and logs are left");
  }
  return clone::Repository::open(run.repository());
}

}  // namespace bulkhead::runner
