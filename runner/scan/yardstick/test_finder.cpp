#include "runner/scan/yardstick/test_finder.h"

#include <algorithm>

#include "runner/scan/imports.h"
#include "runner/scan/source_text.h"
#include "runner/scan/yardstick/inline_tests.h"
#include "runner/scan/yardstick/names.h"

namespace bulkhead::runner::yardstick {
namespace {

constexpr std::size_t kLongestTestName = 1000;

std::string_view up_to(std::string_view text, std::string_view separator) {
  return text.substr(0, text.find(separator));
}

// The part of a test's name that may stand for its file: a path, a dotted module or a class.
std::string_view file_part(std::string_view name) {
  // Cargo writes "crate::src/lib.rs - add" for a doc-test, and Surefire "adds(CalcTest)".
  if (const auto end = name.find(".rs - "); end != kNowhere) {
    name = name.substr(0, end + 3);
    return name.substr(name.rfind(':') + 1);
  }
  if (name.ends_with(')') && !name.ends_with("()") && !contains_any(up_to(name, "("), ": . >") &&
      contains(name, "(")) {
    return up_to(name.substr(name.rfind('(') + 1), ")");
  }
  for (const char* separator : {" › ", " > ", ":", "[", "#"}) name = up_to(name, separator);
  return name;
}

// A name may end with a case of a parametrised test or a subtest, which the source does not spell out.
base::Strings spellings_of(std::string_view name) {
  base::Strings spellings{std::string(name)};
  for (const char* separator : {"[", " with data set", "(", " ("})
    spellings.emplace_back(up_to(name, separator));
  for (auto slash = name.rfind('/'); slash != kNowhere && slash > 0; slash = name.rfind('/', slash - 1)) {
    spellings.emplace_back(name.substr(0, slash));
  }
  return spellings;
}

bool runner_takes(const std::string& runner, Language language) {
  static const std::map<Language, std::string_view> runners{
      {Language::python, "pytest unittest xml"},
      {Language::javascript, "jest vitest mocha node tap ava jasmine xml"},
      {Language::go, "go"},
      {Language::rust, "cargo"},
      {Language::ruby, "rspec minitest test-unit"},
      {Language::jvm, "surefire gradle junit"},
      {Language::php, "phpunit"},
      {Language::c, "ctest googletest"},
      {Language::shell, "tap bats"}};
  const auto listed = runners.find(language);
  const std::string lower = base::to_lower(runner);
  return listed != runners.end() &&
         std::ranges::any_of(path_words(lower), [&](auto word) { return is_one_of(word, listed->second); });
}

}  // namespace

Identities reported_files(const Tree& tree, const CheckFacts& check) {
  Identities written = check.files;
  for (const auto& name : check.tests) {
    // A bare word is as likely a suite's title as a module, and suites are often named after the product.
    const std::string_view part = file_part(name);
    if (language_of(part) != Language::none) written.emplace(part);
  }
  Identities files;
  for (const auto& name : written) {
    for (auto& path : tree.meant_by(name, joined("", check.subdir))) files.insert(std::move(path));
  }
  return files;
}

base::Strings TestFinder::likely_files() const {
  base::Strings named(reported_.begin(), reported_.end());
  base::Strings others;
  const auto is_selected = [&](const std::string& path) {
    return std::ranges::any_of(reach_.selected,
                               [&](const auto& chosen) { return path == chosen || is_within(path, chosen); });
  };
  for (const auto& path : tree_.within(joined("", check_.subdir))) {
    const Language language = language_of(path);
    if (!runner_takes(check_.runner, language) || reported_.contains(path) || is_vendored(path) ||
        is_test_tooling(path)) {
      continue;
    }
    // Rust's tests may be in any file.
    if (reach_.selected.empty() ? looks_like_test(path) || language == Language::rust : is_selected(path)) {
      (has_test_name(path) && !is_test_support(path) ? named : others).push_back(path);
    }
  }
  named.insert(named.end(), others.begin(), others.end());
  return named;
}

TestFinder::Index TestFinder::index_of(const base::Strings& paths) const {
  Index index;
  for (const auto& path : paths) {
    for (const auto& test : declared_tests(path, tree_.text(path)))
      index.emplace(test.title, Entry{path, test});
  }
  return index;
}

const TestFinder::Index& TestFinder::whole_index() {
  if (!whole_index_) whole_index_ = index_of(likely_files());
  return *whole_index_;
}

// A runner puts a test's own title last, so the longest ending of the name that is a title wins. Among tests
// with that title, the rest of the name decides.
const TestFinder::Entry* TestFinder::best_entry(const Index& index, const std::string& name) const {
  const auto score = [&](const Index::value_type& titled) {
    const auto& [path, test] = titled.second;
    const auto is_named = [&](const std::string& part) {
      return !part.empty() && contains(name, part) ? part.size() : 0;
    };
    return is_named(test.group) + is_named(last_name(without_source_extension(path))) +
           is_named(folder_of(path));
  };
  for (const std::string_view spelling : spellings_of(name)) {
    for (std::size_t at = 0; at < spelling.size(); ++at) {
      // Minitest's specs turn `it "adds"` into test_0001_adds.
      if (at > 0 && is_word_character(spelling[at - 1]) &&
          !(spelling[at - 1] == '_' && contains(name, "#test_")))
        continue;
      const auto [first, end] = index.equal_range(spelling.substr(at));
      if (first != end) return &std::ranges::max_element(first, end, {}, score)->second;
    }
  }
  return nullptr;
}

TestSource TestFinder::source_at(const std::string& name, const Entry& entry) const {
  const std::string text = tree_.text(entry.path);
  const Span span = extent_of(entry.path, text, entry.test.at);
  return {name, entry.path, lines_of(text, span), std::string(span.in(text))};
}

std::optional<TestSource> TestFinder::find_doctest(const std::string& name, const std::string& path) const {
  const std::string text = tree_.text(path);
  const std::string item = name.substr(name.find_last_of(".: ") + 1);
  for (const auto& region : outline_of(path, text).tests) {
    if (!region.owner.ends_with("." + item) && !region.owner.ends_with(" " + item)) continue;
    const Span span{skip_spaces(text, region.span.begin), region.span.end};
    return TestSource{name, path, lines_of(text, span), std::string(span.in(text))};
  }
  return std::nullopt;
}

std::optional<TestSource> TestFinder::find(const std::string& name) {
  if (name.size() > kLongestTestName) return std::nullopt;
  const std::string folder = joined("", check_.subdir);
  const auto whole_file = [&](const std::string& path) {
    return TestSource{name, path, {}, tree_.text(path)};
  };
  for (const auto& path : {joined("", name), joined(folder, name)}) {
    if (tree_.has(path)) return whole_file(path);
  }
  const std::string_view part = file_part(name);
  const base::Strings files = tree_.meant_by(part, folder);
  const Index nearby = index_of(files);
  if (const Entry* entry = best_entry(nearby, name)) return source_at(name, *entry);
  const bool names_a_path = language_of(part) != Language::none && !files.empty();
  if (names_a_path) {
    // RSpec names a test by its line.
    const auto line = base::parse_number<std::size_t>(name.substr(name.rfind(':') + 1));
    const std::string text = tree_.text(files[0]);
    if (const auto lines = base::lines(text); line && *line > 0 && *line <= lines.size()) {
      return source_at(name,
                       {files[0], {.at = static_cast<std::size_t>(lines[*line - 1].data() - text.data())}});
    }
    return find_doctest(name, files[0]).value_or(whole_file(files[0]));
  }
  if (const Entry* entry = best_entry(whole_index(), name)) return source_at(name, *entry);
  // CTest names a program, which is usually named after its source.
  for (const auto& path : likely_files()) {
    const std::string stem = last_name(without_source_extension(path));
    if (stem == name || stem == name + "_test" || stem == "test_" + name) return whole_file(path);
  }
  return files.empty() ? std::nullopt : find_doctest(name, files[0]);
}

base::Strings TestFinder::unseen_files(const Identities& passing,
                                       const std::function<bool(const std::string&)>& chosen) const {
  const std::string names = base::join({passing.begin(), passing.end()}, "\n");
  const auto passes = [&](const DeclaredTest& test) { return contains(names, test.title); };
  base::Strings unseen;
  for (const std::string& path : likely_files()) {
    if (!chosen(path) || is_test_support(path) || contains(names, last_name(path))) continue;
    const auto tests = declared_tests(path, tree_.text(path));
    if (!tests.empty() && std::ranges::none_of(tests, passes)) unseen.push_back(path);
  }
  return unseen;
}

base::Strings TestFinder::test_files() {
  if (check_.runner.empty()) return reach_.test_scripts;
  constexpr std::size_t kMostNames = 20;
  constexpr std::size_t kMostFiles = 50;
  base::Strings files;
  const auto add = [&](const std::string& path) {
    if (std::ranges::find(files, path) == files.end()) files.push_back(path);
  };
  const auto holds_tests = [&](const std::string& path) {
    const std::string text = tree_.text(path);
    return !declared_tests(path, text).empty() ||
           (language_of(path) == Language::c && contains(text, "main("));
  };
  const auto add_those_with_tests = [&](const auto& paths) {
    for (const auto& path : paths) {
      if (files.size() < kMostFiles && holds_tests(path)) add(path);
    }
  };
  add_those_with_tests(reported_);
  if (files.empty()) {
    std::size_t tried = 0;
    for (auto name = check_.tests.begin(); name != check_.tests.end() && tried++ < kMostNames; ++name) {
      if (const auto source = find(*name)) add(source->path);
    }
  }
  if (files.empty()) add_those_with_tests(likely_files());
  if (files.empty()) std::ranges::for_each(reported_, add);
  return files.empty() ? reach_.test_scripts : files;
}

}  // namespace bulkhead::runner::yardstick
