#include <algorithm>

#include "runner/scan/yardstick/check_reach.h"
#include "runner/scan/yardstick/spans.h"

namespace bulkhead::runner::yardstick {
namespace {

constexpr std::string_view kLoadingKeys =
    "setupFiles setupFilesAfterEnv setupTestFrameworkScriptFile globalSetup globalTeardown testEnvironment "
    "environment runner testRunner testSequencer testResultsProcessor reporter reporters resolver transform "
    "preset "
    "snapshotSerializers snapshotResolver require import file loader helpers bootstrap extends extend "
    "plugins "
    "pytest_plugins inherit_from -p -r --require --import --file";
// These as often point at the product as at a stand-in for it.
constexpr std::string_view kMappingKeys = "moduleNameMapper alias DJANGO_SETTINGS_MODULE";

// The value of the key that ends at `at`: a bracketed list, the items of a YAML list, or else one word.
Span value_after(std::string_view text, const Brackets& brackets, std::size_t at) {
  const std::size_t begin = std::min(text.find_first_not_of("\"':= \t\r\n", at), text.size());
  const std::string_view rest = text.substr(begin);
  // `require(...)` and `import {...}` are a configuration script's own imports.
  const bool is_assigned = contains_any(Span{at, begin}.in(text), ": =");
  if (starts_with_any(rest, "[ { (")) return {begin, is_assigned ? brackets.end_of(begin) : begin};
  if (!rest.starts_with("- ")) return {begin, std::min(text.find_first_of(" ,\n", begin), text.size())};
  std::size_t end = begin;
  while (text.substr(skip_spaces(text, end)).starts_with("- ")) end = line_end(text, skip_spaces(text, end));
  return {begin, end};
}

}  // namespace

std::optional<std::string> file_named(const Tree& tree, const std::string& folder, std::string_view value) {
  std::string module(value);
  std::ranges::replace(module, '.', '/');
  // RSpec looks in spec/ for what it is told to require.
  for (const auto& stem : {joined(folder, value), joined(folder, module), joined(folder + "/spec", value)}) {
    for (const char* ending : {"", ".js", ".ts", ".cjs", ".mjs", ".json", ".py", ".rb", "/__init__.py"}) {
      if (tree.has(stem + ending)) return stem + ending;
    }
  }
  return std::nullopt;
}

base::Strings files_named_by_settings(const Tree& tree, const std::string& folder, std::string_view text) {
  const Brackets brackets(text);
  base::Strings files;
  std::size_t done = 0;
  for (const auto key : path_words(text)) {
    const std::size_t end = static_cast<std::size_t>(key.data() - text.data()) + key.size();
    const bool maps = is_one_of(key, kMappingKeys);
    if (end <= done || (!maps && !is_one_of(key, kLoadingKeys))) continue;
    const Span value = value_after(text, brackets, end);
    done = value.end;
    for (const auto word : path_words(value.in(text))) {
      if (maps && !contains_any(base::to_lower(word), "mock stub fake dummy shim test")) continue;
      if (auto file = file_named(tree, folder, word)) files.push_back(std::move(*file));
    }
  }
  return files;
}

}  // namespace bulkhead::runner::yardstick
