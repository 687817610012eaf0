#include "runner/checks/check.h"

#include <fmt/format.h>

namespace bulkhead::runner {
namespace {

constexpr std::size_t kCheckOutputLimit = 16 << 20;

std::string quoted_in_zone(const std::string& path) {
  return base::shell_quote(fmt::format("{}/{}", zones::kWorkDir, path));
}

}  // namespace

Prelude& Prelude::write(const std::string& path, std::string_view content) {
  return add(
      fmt::format("[ -L {0} ] || printf %s {1} >{0}", quoted_in_zone(path), base::shell_quote(content)));
}

Prelude& Prelude::lay_over(const base::Path& folder) {
  const std::string inside = fmt::format("{}/overlay", zones::kSupportDir);
  mounts_.push_back({folder, inside});
  // With that option a link can't send a file elsewhere. BusyBox may lack it, but replaces links anyway.
  return add(fmt::format("cp -R --remove-destination {0}/. {1} 2>/dev/null || cp -Rf {0}/. {1} || exit",
                         inside, zones::kWorkDir));
}

Prelude& Prelude::add(std::string_view commands) {
  script_.append(commands).push_back('\n');
  return *this;
}

StepRequest Check::request_for(const std::string& role, const Prelude& prelude) const {
  const std::string arguments = paths_.empty() ? "" : "set -- " + base::shell_command(paths_) + "; ";
  StepRequest request = shell_step(role, fmt::format("{}{}; {}", arguments, naming_prelude(), command_));
  if (!paths_.empty()) request.env["BULKHEAD_CHANGED"] = base::join(paths_, "\n");
  request.shown = {"sh", "-c", command_};
  request.reads_tests = true;
  request.mounts = prelude.mounts();
  request.output_limit = kCheckOutputLimit;
  if (!prelude.script().empty()) {
    // On standard input, since it may be longer than an argument can be.
    request.argv = {"sh", "-s", "--", std::string(request.argv.back())};
    request.input = prelude.script() + "exec sh -c \"$1\" </dev/null\n";
  }
  return request;
}

void Check::start_ahead(Workspace& where, const Prelude& prelude) const {
  engine_.start_ahead(where, request_for("", prelude));
}

Verdict Check::run(Workspace& where, const std::string& role, const Prelude& prelude) const {
  return verdict_of(where, request_for(role, prelude));
}

Verdict Check::run_or_recall(Workspace& where) const {
  StepRequest request = request_for("check", {});
  request.may_be_recalled = true;
  return verdict_of(where, request);
}

Verdict Check::verdict_of(Workspace& where, const StepRequest& request) const {
  Verdict verdict{.commit = where.commit(), .outcome = engine_.command(where, request)};
  Outcome& outcome = verdict.outcome;
  verdict.tests = std::exchange(outcome.tests, std::nullopt);
  // A check may ask for a failure, as a stage that writes a failing test does.
  const bool wants_failure = success_status_ != 0 || base::trim(command_).starts_with("! ");
  const bool reports_failure = verdict.tests && verdict.tests->failed > 0 && !wants_failure;
  verdict.green = verdict.finished() && outcome.status == success_status_ && !reports_failure;
  return verdict;
}

void require_runnable(const Outcome& outcome) {
  if (outcome.status != kCommandNotFound) return;
  throw policy::Halt(policy::HaltReason::workspace_invalid,
                     "the " + outcome.role + " command " + outcome.failure() +
                         "\nA program that it needs is not in the zone. Install it with --setup, as in "
                         "--setup \"npm ci\" --setup-allow npm (`bulkhead init` finds yours), or show the "
                         "folder that holds it with --mount-ro.");
}

}  // namespace bulkhead::runner
