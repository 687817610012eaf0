#pragma once

#include <optional>
#include <string>

#include "base/text.h"

// The words that stand for package registries in an allowlist.
namespace bulkhead::policy {

enum class Preset { npm, pypi, crates, go, maven, gradle, gems };

std::optional<Preset> find_preset(const std::string& word);
base::Strings preset_names();

}  // namespace bulkhead::policy
