// `validate`, `trust` and `schema`: looking at a loop file without running it.

#include <unistd.h>

#include <fmt/format.h>

#include "clone/source.h"
#include "policy/formats/loop_yml/reader.h"
#include "policy/formats/loop_yml/reference.h"
#include "runner/checks/feasibility.h"
#include "runner/cli/commands.h"
#include "runner/cli/flag_values.h"
#include "runner/cli/host_text.h"
#include "runner/cli/run_choice.h"
#include "runner/cli/terminal.h"
#include "runner/session/loop_file/implied.h"
#include "runner/session/preflight.h"
#include "runner/session/setting_layers.h"

namespace bulkhead::runner {
namespace {

using base::Json;
using policy::Severity;

LoopFile parse_file_argument(Invocation& call) {
  std::string path = kDefaultLoopFile;
  add_workdir_flag(call);
  call.option("FILE", "", set_text(path), "A loop file (loop.yml)");
  call.parse();
  return open_loop_file(path);
}

// What `run FILE` would come to with no flag.
struct Rehearsal {
  policy::RunSettings settings;
  Requests requests;
  base::Strings needs;
};

Rehearsal rehearse(LoopFile& file) {
  Rehearsal rehearsal;
  policy::RunSettings& settings = rehearsal.settings;
  const base::Path here = std::filesystem::current_path();
  const base::Path top = clone::find_top(here);
  std::optional<SettingLayers> layers;
  Needs needs;
  needs.attempt([&] {
    layers.emplace(settings, &file);
    settings.file.folder = file.folder_within(top);
    imply_setup(file, settings, here);
    layers->complete(needs);
  });
  add_needs(settings, top, needs);
  needs.attempt([&] { require_known_commit(settings, here == top ? top / "" : here); });
  Requests open;
  needs.attempt([&] {
    rehearsal.requests = requests_of(file, settings.model.provider);
    open = untrusted(file, layers ? layers->open_requests() : rehearsal.requests);
  });
  rehearsal.needs = needs.messages();
  for (const auto& request : open)
    rehearsal.needs.push_back("your consent to " + describe(request) + ": `bulkhead trust` gives it");
  return rehearsal;
}

Json diagnostics_json(const policy::Diagnostics& diagnostics) {
  Json list = Json::array();
  for (const auto& found : diagnostics) {
    list.push_back({{"severity", found.severity == Severity::error ? "error" : "warning"},
                    {"code", found.code},
                    {"message", found.message},
                    {"line", found.at.line},
                    {"column", found.at.column},
                    {"stops_run", found.severity != Severity::warning}});
  }
  return list;
}

// The settings that differ from those of a run with no file, one a line.
void list_differences(const Json& ours, const Json& usual, const std::string& path, std::string& text) {
  if (ours == usual || path == "file") return;
  if (!ours.is_object() || !usual.is_object()) {
    text += fmt::format("  {}: {}\n", path, base::to_text(ours));
    return;
  }
  for (const auto& [key, value] : ours.items())
    list_differences(value, usual.value(key, Json()), path.empty() ? key : path + "." + key, text);
}

std::string section(const std::string& heading, const std::string& body) {
  const Palette palette(STDOUT_FILENO);
  return body.empty() ? "" : "\n" + palette.bold(heading) + "\n" + palette.plain(body);
}

std::string findings(const LoopFile& file, Severity severity, bool only_recorded = false) {
  std::string text;
  for (const auto& found : file.reading.diagnostics) {
    if (found.severity == severity && (found.code == policy::kOnlyRecordedCode) == only_recorded)
      text += "  " + describe(found, file.shown) + "\n";
  }
  return text;
}

std::string describe_valid(const LoopFile& file, const Rehearsal& rehearsal) {
  std::string understood;
  list_differences(policy::public_settings(rehearsal.settings), policy::public_settings({}), "", understood);
  for (const auto& [key, value] : file.reading.extra.items())
    understood += fmt::format("  {}: {}\n", key, base::to_text(value));
  std::string needs;
  for (const auto& need : rehearsal.needs) needs += "  " + need + "\n";
  return base::printable(file.shown) + " is a valid " + file.reading.format + " file.\n" +
         section("It sets", understood) + section("Warnings", findings(file, Severity::warning)) +
         section("Only recorded", findings(file, Severity::warning, /*only_recorded=*/true)) +
         section("`run` would refuse", findings(file, Severity::refusal)) +
         section("`run` would need", needs);
}

}  // namespace

int validate_command(Invocation& call) {
  call.examples("  bulkhead validate\n  bulkhead validate digest.yaml --json\n");
  LoopFile file = parse_file_argument(call);
  const policy::Reading& reading = file.reading;
  const bool valid = !policy::has_errors(reading.diagnostics);
  Json& result = call.result() = {{"format", reading.format},
                                  {"valid", valid},
                                  {"diagnostics", diagnostics_json(reading.diagnostics)},
                                  {"normalized", reading.normalized}};
  result.update(reading.extra);
  if (!valid) {
    for (const auto& found : reading.diagnostics) {
      if (found.severity == Severity::error) call.error(describe(found, file.shown));
    }
    result["halt_reason"] = policy::name(policy::HaltReason::workspace_invalid);
    return policy::exit_status(policy::HaltReason::workspace_invalid);
  }
  const Rehearsal rehearsal = rehearse(file);
  result["requests"] = to_json(rehearsal.requests);
  result["needs"] = rehearsal.needs;
  call.print(describe_valid(file, rehearsal));
  show_host_policy(call);
  return 0;
}

int schema_command(Invocation& call) {
  bool markdown = false;
  call.flag("--markdown", markdown, "Print a table of the keys instead");
  bool flags = false;
  call.flag("--flags", flags, "Print a table of the flags that are settings instead");
  call.examples("  bulkhead schema >loop.schema.json\n");
  call.parse();
  const Json& schema = call.result()["schema"] = policy::loop_yml_schema();
  call.print(flags      ? policy::settings_reference()
             : markdown ? policy::loop_yml_reference()
                        : base::to_text(schema, 2) + "\n");
  return 0;
}

int trust_command(Invocation& call) {
  call.examples("  bulkhead validate && bulkhead trust\n");
  LoopFile file = parse_file_argument(call);
  // What a preset requests is known only once it is here.
  fetch_presets(file, [](const Requests& /*granted by this command*/) {});
  file.require_runnable(/*errors_only=*/true);
  policy::RunSettings settings;
  file.lower(settings);
  imply_setup(file, settings, "");
  // The provider's host counts too: under another provider it would be a host like any other.
  const Requests requests = requests_of(file, "");
  record_consent(file, requests);
  call.result()["requests"] = to_json(requests);
  call.print(base::printable(file.shown) + (requests.empty() ? " asks for nothing that needs trust.\n"
                                                             : " may now:\n" + describe(requests)));
  return 0;
}

}  // namespace bulkhead::runner
