#include "runner/outlets/orchestrators/scripts.h"

#include "base/text.h"

namespace bulkhead::runner {
namespace {

constexpr std::string_view kStepScript =
#include "embedded/outlets/orchestrators/step.sh.inc"
    ;
constexpr std::string_view kBabysitterProcess =
#include "embedded/outlets/orchestrators/process.mjs.inc"
    ;

}  // namespace

std::string step_script(const base::Path& program, const base::Path& workdir) {
  constexpr std::string_view kPlace = "# Settings\n";
  const std::string settings = "[ -n \"${BULKHEAD:-}\" ] || BULKHEAD=" + base::shell_quote(program.string()) +
                               "\nWORKDIR=" + base::shell_quote(workdir.string()) + "\n";
  return std::string(kStepScript).replace(kStepScript.find(kPlace), kPlace.size(), settings);
}

std::string_view babysitter_process() {
  return kBabysitterProcess;
}

}  // namespace bulkhead::runner
