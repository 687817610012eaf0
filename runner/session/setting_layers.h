#pragma once

#include "runner/session/given_settings.h"
#include "runner/session/loop_file/consent.h"
#include "runner/session/needs.h"

namespace bulkhead::runner {

// A run's settings come from the operator's config, then the loop file, then the flags; the later wins.
class SettingLayers {
 public:
  // Lays all three over `settings`. `file` may be null; otherwise it must have no error, and outlive this.
  SettingLayers(policy::RunSettings& settings, const LoopFile* file, GivenSettings flags = {});

  // For a follow-up: `settings` are the earlier run's, which take the place of the config and the file.
  SettingLayers(policy::RunSettings& settings, GivenSettings flags);

  // Adds the file's hosts and completes the settings; throws if they make no run.
  void complete();
  // The same, but it goes on from what is wrong.
  void complete(Needs& needs);
  // What the file requests that neither a flag nor the config has settled.
  Requests open_requests() const;
  // The config's answer to --dirty; empty if it has none.
  const std::string& usual_dirty() const { return usual_dirty_; }

 private:
  void lay_flags();
  void settle_guards(bool acceptance_is_settled);
  void settle_model();
  void require_operators_provider() const;
  bool file_chose_provider() const;
  bool settled(const policy::Request& request) const;

  policy::RunSettings& settings_;
  const LoopFile* file_;
  GivenSettings flags_;
  std::string usual_dirty_;
  policy::RunSettings configured_;
  policy::EgressSettings operators_hosts_;
};

// For a check loop: fills in what follows from the rest, and throws policy::UsageError if that makes no run.
void complete_settings(policy::RunSettings& settings);
// Throws policy::UsageError for a flag that means nothing to a loop of that format, which may be empty.
void refuse_unhonoured_flags(const GivenSettings& flags, const std::string& format);
// For `resume` and `steer`: lays the flags over a run's stored settings. The host's ceilings are checked on
// admission.
void amend_settings(policy::RunSettings& settings, const GivenSettings& flags);

}  // namespace bulkhead::runner
