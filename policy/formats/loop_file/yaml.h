#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/json_fwd.h"
#include "policy/formats/loop_file/diagnostic.h"

namespace bulkhead::policy {

inline constexpr std::size_t kLoopFileLimit = 4 << 20;
inline constexpr std::size_t kYamlDepthLimit = 100;
// These two count what aliases expand to.
inline constexpr std::size_t kYamlNodeLimit = 200'000;
inline constexpr std::size_t kYamlTextLimit = 16 << 20;

// A value, with aliases expanded and `<<` merged. Scalars are typed as in YAML 1.2: `no` and `on` are text,
// and 010 is ten.
struct YamlNode {
  enum class Kind { null, boolean, integer, number, text, list, map };

  Kind kind = Kind::null;
  std::string text;             // a scalar, as it was written
  std::vector<YamlNode> items;  // a list's elements or a map's members, in order
  Position at;
  // For a member of a map.
  std::string key;
  Position key_at;

  bool is_scalar() const { return kind != Kind::list && kind != Kind::map; }
  // Null unless this is a map with that key.
  const YamlNode* find(std::string_view wanted) const;

  // What a scalar's text would mean without quotes.
  std::optional<bool> boolean() const;
  std::optional<std::int64_t> integer() const;
  std::optional<double> number() const;  // finite
};

// One document of YAML or JSON; an empty one is a null node. Malformed text, a repeated key, an unknown
// tag, a second document or a passed limit adds an error and gives nothing.
std::optional<YamlNode> load_yaml(std::string_view text, Diagnostics& diagnostics);

// .inf and .nan, which JSON lacks, become text.
base::Json to_json(const YamlNode& node);

}  // namespace bulkhead::policy
