#include "runner/scan/yardstick/inline_tests.h"

#include <algorithm>

#include "runner/scan/yardstick/names.h"

namespace bulkhead::runner::yardstick {
namespace {

// An example runs from a prompt to the next blank line. The prose around it tests nothing.
std::string doctest_examples(std::string_view docstring) {
  std::string examples;
  bool in_example = false;
  for (const auto whole_line : base::lines(docstring)) {
    const std::string_view line = base::trim(whole_line);
    in_example = contains(line, ">>>") || (in_example && !line.empty());
    if (in_example) examples += std::string(line) + "\n";
  }
  return examples;
}

// Notes the body that starts at `at` as the place for the docstring of `owner`, and the docstring if it has
// one.
void add_docstring(FileOutline& outline, std::string_view text, std::size_t at, const std::string& owner) {
  const std::string_view gap = Span{spaces_start(text, at), at}.in(text);
  const bool starts_line = contains(gap, "\n") || gap.size() == at;
  outline.anchors[owner] = {at, starts_line ? "\n" + std::string(gap.substr(gap.rfind('\n') + 1)) : "; "};
  const std::size_t open = at + (starts_with_any(text.substr(at), "r u R") ? 1 : 0);
  const std::string_view quotes = text.substr(open, 3);
  const std::size_t close = is_one_of(quotes, R"(""" ''')") ? text.find(quotes, open + 3) : kNowhere;
  if (close == kNowhere) return;
  const Span span{at, close + 3};
  std::string examples = doctest_examples(Span{open + 3, close}.in(text));
  if (examples.empty()) {
    outline.other_items[owner] = span;
    return;
  }
  const std::string function =
      "\n\n\ndef _restored_doctest_" + std::to_string(outline.tests.size()) + "():\n    ";
  outline.tests.push_back({owner, owner, span, std::move(examples), {{function, ""}}, true});
}

FileOutline python_outline(std::string_view text) {
  constexpr std::size_t kLongestKey = 400;
  const std::string bare = code_of("a.py", text);
  const std::string_view code = bare;
  const Brackets brackets(code);
  FileOutline outline{.stand_in = R"("""Documented.""")", .regions_start_lines = false};
  add_docstring(outline, text, skip_spaces(code, 0), "module");
  std::vector<std::pair<std::size_t, std::string>> scopes;  // indent and key
  for (std::size_t line = 0, at = 0; line < code.size(); line = line_end(code, at) + 1) {
    at = line + indent_of(code.substr(line)).size();
    const std::size_t indent = at - line;
    if (word_at(code, at) == "async") at = skip_spaces(code, word_end(code, at));
    if (!is_one_of(word_at(code, at), "def class")) continue;
    at = skip_spaces(code, word_end(code, at));
    while (!scopes.empty() && scopes.back().first >= indent) scopes.pop_back();
    std::string key = (scopes.empty() ? "" : scopes.back().second) + "." + std::string(word_at(code, at));
    key.resize(std::min(key.size(), kLongestKey));
    // A property's getter and setter share a name.
    if (outline.anchors.contains(key)) key += "#" + std::to_string(outline.anchors.size());
    scopes.emplace_back(indent, key);
    while (at < code.size() && code[at] != ':')
      at = code[at] == '(' || code[at] == '[' ? brackets.end_of(at) : at + 1;
    if (at < code.size()) add_docstring(outline, text, skip_spaces(code, at + 1), key);
  }
  return outline;
}

FileOutline vitest_outline(std::string_view text) {
  FileOutline outline;
  if (!contains(text, "import.meta.vitest")) return outline;
  const std::string bare = code_of("a.js", text);
  const std::string_view code = bare;
  const Brackets brackets(code);
  for (std::size_t at = 0; at < code.size(); at = std::max(word_end(code, at), at + 1)) {
    if (word_at(code, at) != "if") continue;
    const std::size_t begin = spaces_start(text, at);
    const std::size_t open = skip_spaces(code, at + 2);
    if (!code.substr(open).starts_with('(')) continue;
    at = brackets.end_of(open) - 1;
    const std::size_t body = skip_spaces(code, at + 1);
    if (!contains(Span{open, at}.in(code), "import.meta.vitest") || !code.substr(body).starts_with('{'))
      continue;
    const Span span{begin, brackets.end_of(body)};
    outline.tests.push_back(
        {std::to_string(outline.tests.size()), "", span, std::string(base::trim(span.in(text))), {{"", ""}}});
    at = span.end - 1;
  }
  return outline;
}

struct TextEdit {
  Span span;
  std::string text;
};

std::string edited(std::string_view text, std::vector<TextEdit> edits, bool on_own_lines) {
  std::ranges::stable_sort(edits, {},
                           [](const TextEdit& edit) { return std::pair(edit.span.begin, edit.span.end); });
  std::string out;
  std::size_t done = 0;
  for (const auto& [span, replacement] : edits) {
    if (span.begin < done) continue;  // within something that was replaced whole
    out += Span{done, span.begin}.in(text);
    done = span.end;
    // Either side may end in a line comment, which would swallow what follows it.
    const bool needs_breaks = on_own_lines && !replacement.empty();
    if (needs_breaks && !out.empty() && !starts_with_any(replacement, "\n \r")) out += '\n';
    out += replacement;
    if (needs_breaks && !starts_with_any(text.substr(done), "\n \r")) out += '\n';
  }
  return out += text.substr(done);
}

}  // namespace

FileOutline outline_of(std::string_view path, std::string_view text) {
  switch (language_of(path)) {
    case Language::rust:
      return rust_outline(text);
    case Language::python:
      return python_outline(text);
    case Language::javascript:
      return vitest_outline(text);
    default:
      return {};
  }
}

std::string tests_in(const FileOutline& outline) {
  std::string tests;
  for (const auto& region : outline.tests) tests += region.substance + "\n";
  return tests;
}

std::string with_tests_of(std::string_view path, std::string_view keep, std::string_view from) {
  const FileOutline kept = outline_of(path, keep);
  std::multimap<std::string, Span> places;
  for (const auto& region : kept.tests) places.emplace(region.key, region.span);
  const std::size_t end = spaces_start(keep, keep.size());
  std::vector<TextEdit> edits;
  for (const auto& region : outline_of(path, from).tests) {
    const std::string text(region.span.in(from));
    if (const auto place = places.lower_bound(region.key);
        place != places.end() && place->first == region.key) {
      edits.push_back({place->second, text});
      places.erase(place);
    } else if (const auto namesake = kept.other_items.find(region.key); namesake != kept.other_items.end()) {
      // A helper that has become part of the product stays so, and a second copy would not compile.
      if (region.claims_namesake) edits.push_back({namesake->second, text});
    } else if (const auto anchor = kept.anchors.find(region.owner); anchor != kept.anchors.end()) {
      edits.push_back({{anchor->second.at, anchor->second.at}, text + anchor->second.after});
    } else if (region.shelter) {
      edits.push_back({{end, end}, region.shelter->first + text + region.shelter->second});
    }
  }
  for (const auto& [key, span] : places) edits.push_back({span, kept.stand_in});
  return edited(keep, std::move(edits), kept.regions_start_lines);
}

}  // namespace bulkhead::runner::yardstick
