#include "policy/net/presets.h"

#include <algorithm>
#include <array>

namespace bulkhead::policy {
namespace {

struct PresetName {
  std::string_view word;
  Preset preset;
};

// A client's name will do for its registry's.
constexpr std::array kPresetNames{PresetName{"npm", Preset::npm},       PresetName{"pnpm", Preset::npm},
                                  PresetName{"yarn", Preset::npm},      PresetName{"bun", Preset::npm},
                                  PresetName{"pypi", Preset::pypi},     PresetName{"pip", Preset::pypi},
                                  PresetName{"uv", Preset::pypi},       PresetName{"poetry", Preset::pypi},
                                  PresetName{"crates", Preset::crates}, PresetName{"cargo", Preset::crates},
                                  PresetName{"go", Preset::go},         PresetName{"maven", Preset::maven},
                                  PresetName{"gradle", Preset::gradle}, PresetName{"rubygems", Preset::gems},
                                  PresetName{"bundler", Preset::gems}};

}  // namespace

std::optional<Preset> find_preset(const std::string& word) {
  const auto* found = std::ranges::find(kPresetNames, base::to_lower(word), &PresetName::word);
  return found == kPresetNames.end() ? std::nullopt : std::optional(found->preset);
}

base::Strings preset_names() {
  base::Strings names;
  for (const PresetName& one : kPresetNames) names.emplace_back(one.word);
  return names;
}

}  // namespace bulkhead::policy
