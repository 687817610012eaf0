#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace bulkhead::policy::loopflow {

// A registry's preset: OWNER/NAME[/PATH]@COMMIT. It can't name a host, so the operator says where that is.
struct PresetPin {
  std::string repository;  // OWNER/NAME
  std::string path;        // within it; NAME.loop unless another is given
  std::string commit;      // in full

  static std::optional<PresetPin> parse(std::string_view reference);
  // Without the path. This is what the operator trusts.
  std::string id() const { return repository + "@" + commit; }
};

// Whether it would be a pin if it ended in a whole commit id.
bool lacks_only_commit(std::string_view reference);

}  // namespace bulkhead::policy::loopflow
