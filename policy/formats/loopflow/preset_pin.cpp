#include "policy/formats/loopflow/preset_pin.h"

#include <algorithm>
#include <cctype>

#include "base/text.h"

namespace bulkhead::policy::loopflow {
namespace {

constexpr std::size_t kSha1Digits = 40;
constexpr std::size_t kSha256Digits = 64;

// Nothing that could leave the registry's folder, or pass for an option.
bool is_plain_part(std::string_view part) {
  return !part.empty() && !part.starts_with('.') && !part.starts_with('-') &&
         std::ranges::all_of(part, [](unsigned char letter) {
           return std::isalnum(letter) != 0 || letter == '-' || letter == '_' || letter == '.';
         });
}

}  // namespace

std::optional<PresetPin> PresetPin::parse(std::string_view reference) {
  const auto halves = base::split(reference, '@');
  if (halves.size() != 2) return std::nullopt;
  const auto parts = base::split(halves[0], '/');
  const std::string commit = base::to_lower(halves[1]);
  const bool is_commit = (commit.size() == kSha1Digits || commit.size() == kSha256Digits) &&
                         commit.find_first_not_of("0123456789abcdef") == std::string::npos;
  if (!is_commit || parts.size() < 2 || !std::ranges::all_of(parts, is_plain_part)) return std::nullopt;
  const std::string path = base::join({parts.begin() + 2, parts.end()}, "/");
  return PresetPin{.repository = base::join({parts.begin(), parts.begin() + 2}, "/"),
                   .path = path.empty() ? std::string(parts[1]) + ".loop" : path,
                   .commit = commit};
}

bool lacks_only_commit(std::string_view reference) {
  const std::string name(reference.substr(0, reference.find('@')));
  const bool is_file = name == reference && (name.ends_with(".loop") || name.ends_with(".json"));
  return !is_file && PresetPin::parse(name + "@" + std::string(kSha1Digits, '0')).has_value();
}

}  // namespace bulkhead::policy::loopflow
