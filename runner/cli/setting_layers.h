#pragma once

#include "runner/cli/invocation.h"
#include "runner/session/loop_file/consent.h"

namespace bulkhead::runner {

// A run's settings come from the operator's config, then the loop file, then the flags; the later wins.
class SettingLayers {
 public:
  // Declares every flag that is a setting.
  SettingLayers(Invocation& call, policy::RunSettings& settings);

  // The two lower layers. Call it before the flags take effect. `file` must have no error, and outlive this.
  void lay_defaults(const LoopFile* file);
  // After the flags. Adds the file's hosts and completes the settings; throws if they make no run.
  void complete();
  // What the file requests that neither a flag nor the config has settled.
  Requests open_requests() const;

 private:
  void settle_model();
  bool file_chose_provider() const;
  bool settled(const policy::Request& request) const;

  Invocation& call_;
  policy::RunSettings& settings_;
  policy::RunSettings configured_;
  const LoopFile* file_ = nullptr;
  policy::EgressSettings operators_hosts_;
};

}  // namespace bulkhead::runner
