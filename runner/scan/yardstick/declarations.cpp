#include "runner/scan/yardstick/declarations.h"

#include <algorithm>

#include "runner/scan/yardstick/names.h"

namespace bulkhead::runner::yardstick {
namespace {

constexpr std::size_t kLongestTitle = 400;

// The string that is a call's first argument, as in `it("adds"`, `it "adds"` or `it.skip("adds"`.
std::optional<std::string> title_after(std::string_view text, std::size_t at) {
  text = text.substr(at, kLongestTitle);
  at = 0;
  if (starts_with_any(text, ".only .skip .concurrent .serial .failing")) at = word_end(text, 1);
  at = skip_spaces(text, at);
  if (text.substr(at).starts_with('(')) at = skip_spaces(text, at + 1);
  if (!starts_with_any(text.substr(at), "\" ' `")) return std::nullopt;
  const char quote = text[at];
  std::string title;
  for (++at; at < text.size() && text[at] != quote; ++at) {
    if (text[at] == '\\' && at + 1 < text.size()) ++at;
    title += text[at];
  }
  return title;
}

bool names_test_function(Language language, std::string_view keyword, std::string_view name, bool annotated) {
  switch (language) {
    case Language::python:
    case Language::ruby:
      return keyword == "def" && name.starts_with("test");
    case Language::go:
      return keyword == "func" && starts_with_any(name, "Test Example Fuzz");
    case Language::rust:
      return keyword == "fn" && annotated;
    case Language::jvm:
    case Language::php:
      return is_one_of(keyword, "void fun function") && (annotated || name.starts_with("test"));
    default:
      return false;
  }
}

// `before` is the code that leads up to the word.
bool takes_title(Language language, std::string_view word, std::string_view before) {
  if (language == Language::c) return is_one_of(word, "TEST_CASE SCENARIO");
  if (language == Language::shell) return word == "test" && before.ends_with('@');
  // A regular expression has a method called `test` too.
  if (before.ends_with('.') && !ends_with_any(before, "t. tap. QUnit. Deno.")) return false;
  return (language == Language::javascript || language == Language::ruby || language == Language::php) &&
         is_one_of(word, "it test specify scenario");
}

bool is_test_annotation(std::string_view word, std::string_view before) {
  return (ends_with_any(before, "@ #[") && ends_with_any(word, "Test test test_case")) ||
         (before.ends_with("::") && word == "test");
}

}  // namespace

std::vector<DeclaredTest> declared_tests(std::string_view path, std::string_view text) {
  const Language language = language_of(path);
  const std::string bare = code_of(path, text);
  const std::string_view code = bare;
  std::vector<DeclaredTest> tests;
  std::string group;
  bool annotated = false;
  for (std::size_t at = 0, end = 0; at < code.size(); at = end + 1) {
    end = word_end(code, at);
    if (end == at) continue;
    const std::string word(Span{at, end}.in(code));
    const std::string_view before = code.substr(0, at);
    const std::string_view rest = code.substr(skip_spaces(code, end), kLongestTitle);
    const std::string next(word_at(rest, 0));
    if (is_test_annotation(word, before) && language != Language::shell) {
      annotated = true;
    } else if (names_test_function(language, word, next, annotated)) {
      tests.push_back({next, group, word, at});
      annotated = false;
    } else if (is_one_of(word, "class mod")) {
      group = next;
    } else if (is_one_of(word, "describe context suite")) {
      group = title_after(text, end).value_or(group);
    } else if (language == Language::c && is_one_of(word, "TEST TEST_F TEST_P TYPED_TEST") &&
               rest.starts_with('(')) {
      const auto names = path_words(rest.substr(0, rest.find(')')));
      if (names.size() == 2) tests.push_back({std::string(names[1]), std::string(names[0]), word, at});
    } else if (takes_title(language, word, before)) {
      if (auto title = title_after(text, end)) tests.push_back({std::move(*title), group, word, at});
    }
  }
  return tests;
}

Span extent_of(std::string_view path, std::string_view text, std::size_t at) {
  const std::string bare = code_of(path, text);
  const std::string_view code = bare;
  Span span{line_start(text, at), line_end(text, at)};
  const std::size_t indent = indent_of(code.substr(span.begin)).size();
  for (std::size_t next = span.end + 1, end = 0; next < code.size(); next = end + 1) {
    end = line_end(code, next);
    const std::string_view line = Span{next, end}.in(code);
    const std::string_view content = base::trim(line);
    if (content.empty()) continue;
    const std::size_t depth = indent_of(line).size();
    const bool closes =
        depth == indent && (starts_with_any(content, "} ) ] {") || word_at(content, 0) == "end");
    if (depth <= indent && !closes && !starts_with_any(content, "\" ' `")) break;
    span.end = end;
  }
  // A decorator may take several lines, and often holds the test's cases.
  for (std::size_t begin = span.begin; begin > 0;) {
    const std::size_t end = begin - 1;
    begin = line_start(code, end);
    const std::string_view line = Span{begin, end}.in(code);
    const std::string_view content = base::trim(line);
    if (starts_with_any(content, "@ #[") && !content.ends_with('}')) {
      span.begin = begin;
    } else if (content.empty() || (indent_of(line).size() <= indent && !starts_with_any(content, ") ]"))) {
      break;
    }
  }
  return span;
}

}  // namespace bulkhead::runner::yardstick
