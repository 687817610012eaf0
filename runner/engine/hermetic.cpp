#include "runner/engine/hermetic.h"

#include <algorithm>

#include <fmt/format.h>

#include "base/helper_program.h"
#include "policy/halt.h"

namespace bulkhead::runner {
namespace {

using policy::Halt;
using policy::HaltReason;

// Every zone has values of its own for these.
const base::Strings kZoneVariables{"PATH", "HOME", "LANG", "USER", "LOGNAME", "SHELL", "TERM", "PWD"};
constexpr auto kQuestionTimeout = std::chrono::minutes(2);
constexpr std::size_t kLongestAnswer = 16 << 10;

constexpr const char* kListTools = R"sh(
for tool in cargo cc clang cmake git go java make mvn node npm perl python3 ruby rustc; do
  command -v "$tool" >/dev/null || continue
  case $tool in go) ask=version ;; java) ask=-version ;; *) ask=--version ;; esac
  printf '%s %s\n' "$tool" "$("$tool" $ask 2>&1 | grep -m 1 '[0-9]')"
done
)sh";

// What a script prints in the exec zone.
std::string ask_zone(zones::Runtime& runtime, const char* script, zones::Step step = {}) {
  std::string answer;
  step.argv = {"sh", "-c", script};
  step.timeout = kQuestionTimeout;
  step.services = false;
  step.output = [&](zones::Stream stream, std::string_view piece) {
    if (stream == zones::Stream::out && answer.size() < kLongestAnswer) answer += piece;
  };
  const zones::StepResult result = runtime.run(step);
  if (result.ending != zones::Ending::exited)
    throw Halt(HaltReason::isolation_unsatisfiable, "the test of `isolation.hermetic` " + result.explanation);
  return std::string(base::trim(answer));
}

[[noreturn]] void unsatisfiable(const std::string& key, const std::string& why) {
  throw Halt(HaltReason::isolation_unsatisfiable, "`isolation.hermetic." + key + "`: " + why);
}

std::chrono::seconds seconds_from_now(const std::string& time) {
  const auto now = std::chrono::system_clock::now();
  return std::chrono::ceil<std::chrono::seconds>(base::parse_timestamp(time).value_or(now) - now);
}

void verify_clock(const policy::HermeticSettings& settings, zones::Runtime& runtime) {
  zones::Step step;
  pin_clock(settings, step);
  const std::string shown = ask_zone(runtime, "date -u +%Y-%m-%dT%H:%M:%S.000Z", step);
  if (base::parse_timestamp(shown) &&
      std::chrono::abs(seconds_from_now(shown) - seconds_from_now(settings.clock)) < kQuestionTimeout)
    return;
  unsatisfiable("pinned_clock",
                "the exec zone's programs did not load the library that pins it; use an image with glibc "
                "2.36 or later, or remove the key");
}

void pin_tools(zones::Runtime& runtime, Journal& journal) {
  base::Json versions = base::Json::object();
  const std::string listing = ask_zone(runtime, kListTools);
  for (const auto line : base::lines(listing)) {
    const auto space = std::min(line.find(' '), line.size());
    versions[std::string(line.substr(0, space))] = base::printable(base::trim(line.substr(space)));
  }
  base::Json pinned;
  read_journal(journal.run().journal(), [&](const Event& event) {
    if (const auto* tools = event.as<records::ToolsPinned>()) pinned = tools->versions;
  });
  if (pinned.is_null()) journal.log(records::ToolsPinned{versions});
  for (const auto& [tool, version] : pinned.items()) {
    const std::string now = versions.value(tool, "missing");
    if (version == now) continue;
    throw Halt(HaltReason::hermeticity_violation,
               fmt::format("{} was \"{}\" when the run started, and is now \"{}\"; start a new run", tool,
                           version.get<std::string>(), now));
  }
}

}  // namespace

void check_expected_variables(const policy::RunSettings& settings) {
  base::Strings present = kZoneVariables;
  for (const auto& setting : settings.zones.env) present.push_back(setting.substr(0, setting.find('=')));
  for (const auto& name : settings.hermetic.variables) {
    if (std::ranges::find(present, name) != present.end()) continue;
    throw Halt(HaltReason::credential_scope_invalid,
               fmt::format("`isolation.hermetic.env_allowlist`: a loop file can't take ${0} from the host; "
                           "remove it or, if it is no secret, pass --env {0}",
                           name));
  }
}

void verify_hermetic(const policy::HermeticSettings& settings, zones::Runtime& runtime, Journal& journal) {
  if (!settings.timezone.empty() && settings.timezone != "UTC" &&
      ask_zone(runtime, R"(test -f "/usr/share/zoneinfo/$TZ" && echo found)").empty()) {
    unsatisfiable("timezone",
                  "there is no zone " + settings.timezone + "; check its spelling, or install tzdata");
  }
  if (!settings.locale.empty() &&
      !ask_zone(runtime, "command -v locale >/dev/null && locale 2>&1 >/dev/null").empty())
    unsatisfiable("locale", settings.locale + " is not installed; `locale -a` lists those that are");
  if (!settings.clock.empty()) verify_clock(settings, runtime);
  if (settings.pinned_tools) pin_tools(runtime, journal);
}

void pin_clock(const policy::HermeticSettings& settings, zones::Step& step) {
  if (settings.clock.empty()) return;
  const base::Path library = base::helper_program("bulkhead-clock.so");
  const base::Path folder = base::Path(zones::kSupportDir) / "clock";
  step.mounts.push_back({library.parent_path(), folder});
  step.env["LD_PRELOAD"] = folder / library.filename();
  // An offset, so that all of a step's processes agree and time still passes.
  step.env["BULKHEAD_CLOCK_OFFSET"] = std::to_string(seconds_from_now(settings.clock).count());
}

}  // namespace bulkhead::runner
