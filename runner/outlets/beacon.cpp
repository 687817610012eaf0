#include "runner/outlets/beacon.h"

#include <unistd.h>

#include <system_error>

#include "base/json.h"
#include "base/system.h"

namespace bulkhead::runner {

base::Strings Beacon::start(const RunDir& run) {
  const auto place = [&](const std::string& name) {
    base::Path path = run.path / "observability" / name;
    base::make_private_dirs(path.parent_path());
    return path;
  };
  base::Strings lines;
  if (!settings_.log.empty()) {
    const base::Path link = place(settings_.log);
    if (!is_symlink(link)) create_symlink(run.journal().lexically_relative(link.parent_path()), link);
    lines.push_back("Log: " + link.string());
  }
  if (!settings_.heartbeat.empty()) {
    heartbeat_ = place(settings_.heartbeat);
    beat("starting");
    lines.push_back("Heartbeat: " + heartbeat_.string());
  }
  return lines;
}

void Beacon::take(const Event& event) {
  if (heartbeat_.empty()) return;
  if (const auto* step = event.as<records::StepStarted>()) {
    iteration_ = step->iteration;
    beat(step->role);
  }
  if (event.as<records::Step>() != nullptr) beat("between steps");
  if (event.as<records::GateOpened>() != nullptr) beat("gate");
  if (event.as<records::Halted>() != nullptr) beat("halted");
}

void Beacon::beat(const std::string& phase) const {
  try {
    store_json(
        heartbeat_,
        {{"time", base::timestamp()}, {"pid", ::getpid()}, {"iteration", iteration_}, {"phase", phase}});
  } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch)
    // A stale heartbeat tells its monitor of the trouble, and the run may still have a receipt to sign.
  }
}

}  // namespace bulkhead::runner
