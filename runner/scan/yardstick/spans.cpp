#include "runner/scan/yardstick/spans.h"

#include <algorithm>

#include "runner/scan/source_text.h"

namespace bulkhead::runner::yardstick {
namespace {

constexpr std::string_view kSpaces = " \t\r\n";

template <typename Test>
bool any_listed(std::string_view list, Test test) {
  for (std::size_t at = 0, end = 0; at < list.size(); at = end + 1) {
    end = std::min(list.find(' ', at), list.size());
    if (test(list.substr(at, end - at))) return true;
  }
  return false;
}

std::size_t rust_comment_end(std::string_view text, std::size_t at) {
  for (std::size_t depth = 0; at < text.size();) {
    const std::string_view pair = text.substr(at, 2);
    if (pair == "/*") ++depth;
    if (pair == "*/" && --depth == 0) return at + 2;
    at += pair == "/*" || pair == "*/" ? 2 : 1;
  }
  return text.size();
}

// Just past the string that opens at `quote`. A raw one, r#"..."#, has no escapes and ends with as many
// hashes as it began with.
std::size_t rust_string_end(std::string_view text, std::size_t quote) {
  std::size_t first_hash = quote;
  while (first_hash > 0 && text[first_hash - 1] == '#') --first_hash;
  const bool raw = first_hash > 0 && text[first_hash - 1] == 'r';
  const std::size_t hashes = raw ? quote - first_hash : 0;
  for (std::size_t at = quote + 1; at < text.size(); ++at) {
    if (text[at] == '\\' && !raw) {
      ++at;
    } else if (text[at] == '"' && std::min(text.find_first_not_of('#', at + 1), text.size()) > at + hashes) {
      return at + 1 + hashes;
    }
  }
  return text.size();
}

// The length of the character literal that the text starts with, or 1 for a lifetime.
std::size_t rust_character_size(std::string_view text) {
  constexpr std::size_t kLongest = sizeof R"('\u{10FFFF}')";
  const bool is_escape = text.starts_with("'\\");
  const std::size_t close = text.substr(0, kLongest).find('\'', is_escape ? 3 : 2);
  return close != kNowhere && (is_escape || close == 2) ? close + 1 : 1;
}

std::string rust_code(std::string_view text) {
  std::string code(text);
  for (std::size_t at = 0, end = 0; at < text.size(); at = end) {
    const std::string_view rest = text.substr(at);
    if (rest.starts_with("//")) {
      end = line_end(text, at);
    } else if (rest.starts_with("/*")) {
      end = rust_comment_end(text, at);
    } else if (rest[0] == '"') {
      end = rust_string_end(text, at);
    } else if (rest[0] == '\'') {
      end = at + rust_character_size(rest);
    } else {
      end = at + 1;
      continue;
    }
    for (std::size_t i = at; i < end; ++i) code[i] = text[i] == '\n' ? '\n' : ' ';
  }
  return code;
}

}  // namespace

bool is_one_of(std::string_view word, std::string_view list) {
  return any_listed(list, [&](std::string_view listed) { return word == listed; });
}

bool starts_with_any(std::string_view text, std::string_view list) {
  return any_listed(list, [&](std::string_view listed) { return text.starts_with(listed); });
}

bool ends_with_any(std::string_view text, std::string_view list) {
  return any_listed(list, [&](std::string_view listed) { return text.ends_with(listed); });
}

bool contains_any(std::string_view text, std::string_view list) {
  return any_listed(list, [&](std::string_view listed) { return contains(text, listed); });
}

bool contains(std::string_view text, std::string_view part) {
  return text.find(part) != kNowhere;
}

std::size_t skip_spaces(std::string_view text, std::size_t at) {
  return std::min(text.find_first_not_of(kSpaces, at), text.size());
}

std::size_t word_end(std::string_view text, std::size_t at) {
  while (at < text.size() && is_word_character(text[at])) ++at;
  return std::min(at, text.size());
}

std::size_t line_end(std::string_view text, std::size_t at) {
  return std::min(text.find('\n', at), text.size());
}

std::string_view word_at(std::string_view text, std::size_t at) {
  return at < text.size() ? text.substr(at, word_end(text, at) - at) : std::string_view();
}

std::size_t line_start(std::string_view text, std::size_t at) {
  return text.substr(0, at).rfind('\n') + 1;
}

std::size_t spaces_start(std::string_view text, std::size_t at) {
  return text.substr(0, at).find_last_not_of(kSpaces) + 1;
}

std::string_view indent_of(std::string_view line) {
  return line.substr(0, line.find_first_not_of(" \t"));
}

std::vector<std::string_view> path_words(std::string_view text) {
  const auto belongs = [](char c) {
    return is_word_character(c) || c == '.' || c == '/' || c == '-' || c == '*';
  };
  std::vector<std::string_view> words;
  for (std::size_t at = 0, end = 0; at < text.size(); at = end + 1) {
    for (end = at; end < text.size() && belongs(text[end]);) ++end;
    if (end > at) words.push_back(text.substr(at, end - at));
  }
  return words;
}

LineRange lines_of(std::string_view text, Span span) {
  const auto line_at = [&](std::size_t at) {
    return 1 + static_cast<std::size_t>(std::ranges::count(text.substr(0, at), '\n'));
  };
  return {line_at(span.begin), line_at(span.end > span.begin ? span.end - 1 : span.begin)};
}

LineRange changed_lines(std::string_view before, std::string_view after) {
  const auto old_lines = base::lines(before);
  const auto new_lines = base::lines(after);
  if (old_lines.empty() || new_lines.empty()) return {};
  const std::size_t shorter = std::min(old_lines.size(), new_lines.size());
  std::size_t head = 0;
  std::size_t tail = 0;
  while (head < shorter && old_lines[head] == new_lines[head]) ++head;
  while (head + tail < shorter && old_lines.rbegin()[tail] == new_lines.rbegin()[tail]) ++tail;
  const std::size_t first = std::min(head + 1, new_lines.size());
  return {first, std::max(first, new_lines.size() - tail)};
}

bool keeps_all_lines(std::string_view before, std::string_view after) {
  const auto new_lines = base::lines(after);
  auto next = new_lines.begin();
  for (const auto line : base::lines(before)) {
    if (base::trim(line).empty()) continue;
    next = std::find(next, new_lines.end(), line);
    if (next == new_lines.end()) return false;
    ++next;
  }
  return true;
}

std::string code_of(std::string_view path, std::string_view text) {
  return path.ends_with(".rs") ? rust_code(text) : bare_code(path.ends_with(".cts") ? "a.ts" : path, text);
}

Brackets::Brackets(std::string_view code) : size_(code.size()) {
  std::vector<std::size_t> open;
  for (std::size_t at = 0; at < code.size(); ++at) {
    const char c = code[at];
    if (c == '(' || c == '[' || c == '{') {
      open.push_back(at);
    } else if ((c == ')' || c == ']' || c == '}') && !open.empty()) {
      ends_[open.back()] = at + 1;
      open.pop_back();
    }
  }
}

std::size_t Brackets::end_of(std::size_t open) const {
  const auto found = ends_.find(open);
  return found == ends_.end() ? size_ : found->second;
}

}  // namespace bulkhead::runner::yardstick
