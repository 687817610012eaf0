#include "policy/formats/loop_file/comments.h"

#include <algorithm>
#include <cctype>
#include <map>

#include "base/text_file.h"

namespace bulkhead::policy {
namespace {

// A line's comment comes after its last value, so only that one is kept.
void find_last_values(const YamlNode& node, std::map<int, const YamlNode*>& by_line) {
  if (node.kind == YamlNode::Kind::text && !node.text.empty()) by_line[node.at.line] = &node;
  for (const YamlNode& item : node.items) find_last_values(item, by_line);
}

}  // namespace

Diagnostics doubtful_comments(std::string_view text, const YamlNode& root) {
  const auto lines = base::file_lines(text);
  std::map<int, const YamlNode*> values;
  find_last_values(root, values);
  Diagnostics found;
  for (const auto& [number, value] : values) {
    if (number < 1 || number > std::ssize(lines) || value->text.find(' ') == std::string::npos) continue;
    const std::string_view line = lines[static_cast<std::size_t>(number - 1)];
    const std::size_t space = line.find(" #");
    if (space == std::string_view::npos || !line.substr(0, space).ends_with(value->text)) continue;
    const std::string_view comment = line.substr(space + 1);
    if (comment.size() < 2 || std::isalnum(static_cast<unsigned char>(comment[1])) == 0) continue;
    const bool is_number = std::isdigit(static_cast<unsigned char>(comment[1])) != 0;
    found.push_back({.severity = is_number ? Severity::refusal : Severity::warning,
                     .code = "comment",
                     .message = cite(comment) +
                                " is a comment to YAML; put quotes around the whole value, or " +
                                "a space after the `#` if it is meant as one",
                     .at = value->at});
  }
  return found;
}

}  // namespace bulkhead::policy
