#include "runner/record/skim.h"

#include <algorithm>

#include "base/json.h"
#include "base/text.h"

namespace bulkhead::runner {
namespace {

// Of the string that opens at `at`; the text's size when there is none.
std::size_t closing_quote(std::string_view text, std::size_t at) {
  for (++at; at < text.size() && text[at] != '"'; ++at) {
    if (text[at] == '\\') ++at;
  }
  return std::min(at, text.size());
}

bool is_unescaped_string(std::string_view text) {
  return text.size() >= 2 && text.front() == '"' && text.back() == '"' &&
         text.find('\\') == std::string_view::npos;
}

}  // namespace

Skim::Skim(std::string_view object) : object_(object) {
  constexpr std::size_t kUsualMembers = 24;
  members_.reserve(kUsualMembers);
  std::string_view key;
  std::size_t value = 0;  // where the present member's value starts; 0 before its colon
  int depth = 0;
  for (std::size_t at = 0; at < object.size(); ++at) {
    const char c = object[at];
    if (c == '"') {
      const std::size_t open = std::exchange(at, closing_quote(object, at));
      if (value == 0) key = object.substr(open + 1, at - open - 1);
    } else if (depth == 1 && c == ':') {
      value = at + 1;
    } else if (depth == 1 && (c == ',' || c == '}') && value != 0) {
      members_.emplace_back(key, object.substr(value, at - value));
      value = 0;
    } else {
      depth += static_cast<int>(c == '[' || c == '{') - static_cast<int>(c == ']' || c == '}');
    }
  }
}

// Of two members with one name the later counts, as it does for the parser.
std::string_view Skim::unparsed(std::string_view key) const {
  const auto found = std::find_if(members_.rbegin(), members_.rend(),
                                  [&](const auto& member) { return member.first == key; });
  return found == members_.rend() ? "null" : base::trim(found->second);
}

bool Skim::has(std::string_view key) const {
  return unparsed(key) != "null";
}

std::string Skim::text(std::string_view key) const {
  const std::string_view quoted = unparsed(key);
  if (is_unescaped_string(quoted)) return std::string(quoted.substr(1, quoted.size() - 2));
  const base::Json parsed = value(key);
  return parsed.is_string() ? parsed.get<std::string>() : "";
}

std::uint64_t Skim::count(std::string_view key) const {
  return base::parse_number<std::uint64_t>(unparsed(key)).value_or(0);
}

base::Json Skim::value(std::string_view key) const {
  return has(key) ? base::parse_json(unparsed(key)).value_or(nullptr) : nullptr;
}

base::Json Skim::whole() const {
  return base::parse_json(object_).value_or(nullptr);
}

}  // namespace bulkhead::runner
