#include "runner/cli/loop_file_choice.h"

#include <unistd.h>

#include "policy/formats/loop_yml/reader.h"
#include "policy/halt.h"
#include "runner/cli/gate_prompt.h"

namespace bulkhead::runner {

std::optional<LoopFile> choose_loop_file(const Invocation& call, const std::string& named) {
  const bool whole_loop =
      (call.given("--check") || call.given("--plan")) && (call.given("--exec") || call.given("--agent"));
  if (named.empty() && (whole_loop || ::access(kDefaultLoopFile, F_OK) != 0)) return std::nullopt;
  LoopFile file = open_loop_file(named.empty() ? kDefaultLoopFile : named);
  fetch_presets(file, [&](const Requests& presets) {
    if (!call.given("--trust")) require_consent(file, presets);
  });
  file.require_runnable();
  for (const auto& warning : file.reading.diagnostics) {
    if (warning.code != policy::kOnlyRecordedCode) tell("warning: " + describe(warning, file.shown));
  }
  return file;
}

void require_consent(const LoopFile& file, const Requests& requests, bool may_ask) {
  const Requests open = untrusted(file, requests);
  if (open.empty()) return;
  const std::string asks = file.shown + " asks to:\n" + describe(open);
  if (may_ask && agreed_at_terminal(asks + "Allow this from now on?")) return record_consent(file, requests);
  throw policy::Halt(
      policy::HaltReason::workspace_invalid,
      asks + "Allow it with `bulkhead trust " + base::shell_quote(file.shown) + "`, or once with --trust.");
}

}  // namespace bulkhead::runner
