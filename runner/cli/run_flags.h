#pragma once

#include <optional>
#include <string>

#include "clone/source.h"
#include "runner/cli/invocation.h"
#include "runner/session/given_settings.h"

namespace bulkhead::runner {

// Where a run's code comes from.
struct SourceFlags {
  std::string repo;
  std::string branch;
  std::string dirty;
  bool no_repo = false;
};

// Each flag sets its member only when it is given.
void add_source_flags(Invocation& call, SourceFlags& source);

using SettingChoice = std::function<bool(const policy::Setting&)>;
// The settings with these flags, or under these headings of the help.
SettingChoice under(base::Strings flags_or_headings);
// Declares the flags of those settings. Parsing notes in `given` what they say, and changes no setting.
void add_setting_flags(Invocation& call, GivenSettings& given,
                       const SettingChoice& wanted = &policy::Setting::is_flag_of_run);

// Nothing for --no-repo. The loop file may be uncommitted.
std::optional<clone::Source> find_source(const SourceFlags& flags, const base::Path& loop_file = {});

}  // namespace bulkhead::runner
