#include "runner/agents/instructions/imports.h"

#include <algorithm>

#include "base/text.h"

namespace bulkhead::runner::instructions {
namespace {

using Taker = std::function<bool(const std::string&)>;

// Gives how much of `text` it is. A backslash keeps a space in it.
std::size_t read_import(std::string_view text, std::string& path) {
  std::size_t at = 1;
  for (; at < text.size() && text[at] != ' ' && text[at] != '\t' && text[at] != '`'; ++at) {
    if (text.substr(at).starts_with("\\ ")) ++at;
    path += text[at];
  }
  // The end of a sentence or of emphasis is no part of it, nor is a heading's anchor.
  const std::size_t kept = path.find_last_not_of(".,;:)*") + 1;
  at -= path.size() - kept;
  path.resize(std::min(kept, path.find('#')));
  return at;
}

void settle_line(std::string_view line, const Taker& take, std::string& out) {
  bool in_code = false;
  for (std::size_t at = 0, length = 1; at < line.size(); at += length) {
    length = 1;
    if (line[at] == '`') in_code = !in_code;
    const bool starts_word = at == 0 || std::string_view(" \t*(").find(line[at - 1]) != std::string::npos;
    std::string path;
    if (line[at] == '@' && starts_word && !in_code) length = read_import(line.substr(at), path);
    const std::string_view quote = !path.empty() && take(path) ? "`" : "";
    out.append(quote).append(line.substr(at, length)).append(quote);
  }
}

}  // namespace

std::string settle_imports(std::string_view text, const Taker& take) {
  std::string out;
  std::string_view fence;
  for (const std::string_view line : base::lines(text)) {
    const std::string_view start = base::trim(line).substr(0, 3);
    if (!fence.empty()) {
      if (start == fence) fence = {};
      out += line;
    } else if (start == "```" || start == "~~~") {
      fence = start;
      out += line;
    } else {
      settle_line(line, take, out);
    }
    out += '\n';
  }
  return out;
}

}  // namespace bulkhead::runner::instructions
