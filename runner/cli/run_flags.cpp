#include "runner/cli/run_flags.h"

#include <algorithm>

#include "runner/cli/flag_values.h"
#include "runner/cli/run_choice.h"
#include "zones/runtime_kinds.h"

namespace bulkhead::runner {

using policy::Setting;

void add_setting_flags(Invocation& call, GivenSettings& given, const SettingChoice& wanted) {
  std::vector<const Setting*> chosen;
  for (const Setting& setting : policy::all_settings()) {
    if (setting.flag.name != nullptr && wanted(setting)) chosen.push_back(&setting);
  }
  std::ranges::stable_sort(chosen, {}, [](const Setting* setting) { return setting->flag.topic; });
  for (const Setting* setting : chosen) {
    const policy::Flag& flag = setting->flag;
    const auto note = [&given, setting](const std::string& text) { given.add(*setting, text); };
    const std::string value =
        flag.form == policy::Form::runtime ? base::join(zones::runtime_names(), "|") : flag.value;
    call.group(heading(flag.topic));
    if (setting->place.type == policy::Type::list) {
      call.list(flag.name, value, note, setting->describe());
    } else {
      call.option(flag.name, value, note, setting->describe());
    }
  }
}

SettingChoice under(base::Strings flags_or_headings) {
  return [words = std::move(flags_or_headings)](const Setting& setting) { return setting.among(words); };
}

void add_source_flags(Invocation& call, SourceFlags& source) {
  call.group("Source");
  add_workdir_flag(call);
  call.option("--repo", "DIR", set_text(source.repo), "The repository (default: the one around here)");
  call.option("--branch", "B", set_text(source.branch), "Start from this branch (default: HEAD)");
  call.flag("--no-repo", source.no_repo, "Start from an empty tree");
  call.option(
      "--dirty", "include|ignore", [&source](const std::string& text) { source.dirty = dirty_value(text); },
      "What to do with uncommitted changes");
}

std::optional<clone::Source> find_source(const SourceFlags& flags, const base::Path& loop_file) {
  if (!flags.no_repo) {
    const base::Path start = flags.repo.empty() ? "." : flags.repo;
    return clone::inspect_source({.start = weakly_canonical(absolute(start)),
                                  .branch = flags.branch,
                                  .dirty = flags.dirty,
                                  .exempt = loop_file});
  }
  if (!flags.repo.empty() || !flags.branch.empty() || !flags.dirty.empty()) {
    throw policy::UsageError("--no-repo starts from nothing, so leave out --repo, --branch and --dirty");
  }
  return std::nullopt;
}

}  // namespace bulkhead::runner
