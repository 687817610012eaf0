#include "clone/attributes.h"

#include <algorithm>

#include "clone/limits.h"

namespace bulkhead::clone {
namespace {

constexpr std::string_view kAttributesFile = ".gitattributes";
constexpr std::string_view kMacroPrefix = "[attr]";
constexpr int kMaxMacroDepth = 32;

std::string_view take_word(std::string_view& line) {
  line = base::trim(line);
  const std::string_view word = line.substr(0, line.find_first_of(" \t"));
  line.remove_prefix(word.size());
  return word;
}

// A pattern may be quoted as a C string.
std::string take_pattern(std::string_view& line) {
  if (!line.starts_with('"')) return std::string(take_word(line));
  constexpr std::string_view kLetters = "abtnvfr";
  std::string pattern;
  std::size_t at = 1;
  for (; at < line.size() && line[at] != '"'; ++at) {
    const bool escaped = line[at] == '\\' && at + 1 < line.size();
    if (escaped) ++at;
    if (const std::size_t letter = kLetters.find(line[at]); escaped && letter != std::string_view::npos) {
      pattern += static_cast<char>('\a' + letter);
    } else if (escaped && line[at] >= '0' && line[at] <= '3' && at + 2 < line.size()) {
      pattern += static_cast<char>((line[at] & 7) << 6 | (line[at + 1] & 7) << 3 | (line[at + 2] & 7));
      at += 2;
    } else {
      pattern += line[at];
    }
  }
  line.remove_prefix(std::min(at + 1, line.size()));
  return pattern;
}

std::pair<std::string, std::string> parse_setting(std::string_view word) {
  if (word.starts_with('-')) return {std::string(word.substr(1)), std::string(kAttributeUnset)};
  if (word.starts_with('!')) return {std::string(word.substr(1)), ""};
  const std::size_t equals = word.find('=');
  return {std::string(word.substr(0, equals)),
          std::string(equals == std::string_view::npos ? kAttributeSet : word.substr(equals + 1))};
}

}  // namespace

Attributes::Attributes(const Entries& files, const BlobReader& read_blob) {
  folders_[""].top = true;
  std::size_t bytes = 0;
  for (const auto& [path, entry] : files) {
    if (entry.mode == Mode::submodule) folders_[path + "/"].top = true;
    const std::size_t name = path.rfind('/') + 1;
    if (!entry.regular() || std::string_view(path).substr(name) != kAttributesFile) continue;
    const std::string text = read_blob(entry.id);
    if (text.size() > kMaxRuleFileBytes) refuse(shown(path) + " is larger than 1 MiB; shorten it");
    bytes += text.size();
    if (bytes > kMaxRuleBytes)
      refuse("the .gitattributes files hold more than 16 MiB together; shorten them");
    parse(text, folders_[path.substr(0, name)]);
  }
}

void Attributes::parse(std::string_view text, Folder& into) {
  for (std::string_view line : base::lines(base::without_bom(text))) {
    line = base::trim(line);
    if (line.empty() || line.starts_with('#') || line.starts_with('!')) continue;
    const std::string pattern = take_pattern(line);
    Settings settings;
    while (!line.empty()) settings.push_back(parse_setting(take_word(line)));
    if (pattern.starts_with(kMacroPrefix)) {
      into.macros[pattern.substr(kMacroPrefix.size())] = std::move(settings);
    } else {
      into.rules.emplace_back(PathPattern(pattern), std::move(settings));
    }
  }
}

// The last word on an attribute wins, so everything is read backwards and the first value is kept.
void Attributes::decide(const Settings& settings, const Folder& top, Decided& decided, int depth) {
  for (auto setting = settings.rbegin(); setting != settings.rend(); ++setting) {
    if (!decided.insert(*setting).second || setting->second != kAttributeSet) continue;
    if (const auto macro = top.macros.find(setting->first); macro != top.macros.end()) {
      if (depth < kMaxMacroDepth) decide(macro->second, top, decided, depth + 1);
    } else if (setting->first == "binary") {
      decided.emplace("text", kAttributeUnset);
    }
  }
}

AttributeValues Attributes::of(const std::string& path) const {
  std::vector<const Settings*> matching;
  const Folder* folder = nullptr;
  for (std::string_view prefix = path; folder == nullptr || !folder->top;) {
    prefix.remove_suffix(1);
    prefix = prefix.substr(0, prefix.rfind('/') + 1);
    const auto found = folders_.find(prefix);
    if (found == folders_.end()) continue;
    folder = &found->second;
    for (auto rule = folder->rules.rbegin(); rule != folder->rules.rend(); ++rule) {
      if (rule->first.matches(std::string_view(path).substr(prefix.size()), false))
        matching.push_back(&rule->second);
    }
  }
  if (matching.empty()) return {};
  Decided decided;
  for (const Settings* settings : matching) decide(*settings, *folder, decided, 0);
  return {decided["text"],  decided["crlf"],   decided["eol"],
          decided["ident"], decided["filter"], decided["working-tree-encoding"]};
}

}  // namespace bulkhead::clone
