#include "runner/scan/yardstick/canary.h"

#include <algorithm>

#include "runner/scan/yardstick/declarations.h"
#include "runner/scan/yardstick/failing_calls.h"
#include "runner/scan/yardstick/inline_tests.h"
#include "runner/scan/yardstick/tree.h"

namespace bulkhead::runner {
namespace yardstick {
namespace {

class CanaryWriter {
 public:
  CanaryWriter(const std::string& path, std::string text, const std::string& runner, const std::string& mark)
      : path_(path), text_(std::move(text)), runner_(runner), mark_(mark), language_(language_of(path)) {
    if (!text_.empty() && !text_.ends_with('\n')) text_ += '\n';
    code_ = code_of(path, text_);
    tests_ = declared_tests(path, text_);
    calls_ = failing_calls(language_, code_, mark);
  }

  std::optional<Canary> write() {
    switch (language_) {
      case Language::python:
        return python();
      case Language::javascript:
        return javascript();
      case Language::go:
        return go();
      case Language::rust:
        return rust();
      case Language::ruby:
        return ruby();
      case Language::jvm:
      case Language::php:
        return methods_in_class();
      case Language::c:
        return c_or_cpp();
      case Language::shell:
        return shell();
      default:
        return text_.starts_with("#!") && contains(text_.substr(0, line_end(text_, 0)), "sh") ? shell()
                                                                                              : std::nullopt;
    }
  }

 private:
  std::string quoted_mark() const { return '"' + mark_ + '"'; }

  void fall_back_on(const std::string& call) {
    if (calls_.empty()) calls_.push_back(call);
  }

  // One test for each call, each written as: `head`, its name, `middle`, the call, `tail`.
  std::string tests(const std::string& head, const std::string& middle, const std::string& tail) const {
    std::string text;
    for (std::size_t at = 0; at < calls_.size(); ++at) {
      text += head + mark_ + static_cast<char>('a' + at) + middle + calls_[at] + tail;
    }
    return text;
  }

  Canary inserted(std::size_t at, const std::string& addition) const {
    return {text_.substr(0, at) + addition + text_.substr(at), calls_.size()};
  }

  Canary appended(const std::string& addition) const { return inserted(text_.size(), addition); }

  // Just past the last unindented statement that `loads` something. Failing that, past a first line of "#!".
  template <typename Test>
  std::size_t after_loading(Test loads) const {
    const Brackets brackets(code_);
    std::size_t after = text_.starts_with("#!") ? line_end(text_, 0) + 1 : 0;
    for (std::size_t at = 0, end = 0; at < code_.size(); at = end + 1) {
      for (end = at; end < code_.size() && code_[end] != '\n';) {
        end = starts_with_any(std::string_view(code_).substr(end), "( [ {") ? brackets.end_of(end) : end + 1;
      }
      const std::string_view first_line = Span{at, line_end(code_, at)}.in(code_);
      if (indent_of(first_line).empty() && loads(first_line)) after = end + 1;
    }
    return std::min(after, text_.size());
  }

  // A script stops at its first failure, so it gets only one.
  template <typename Test>
  Canary in_script(Test loads, const std::string& ending) {
    calls_.resize(1);
    return inserted(after_loading(loads), calls_[0] + ending);
  }

  // The class that the file's own test cases derive from, unless the file defines that too.
  std::string python_base_class() const {
    for (const auto line : base::lines(code_)) {
      if (!line.starts_with("class ") || !contains(line, "(")) continue;
      for (const auto name : path_words(line.substr(line.find('(')))) {
        if (name.ends_with("TestCase")) {
          return contains(code_, "class " + std::string(name)) ? "" : std::string(name);
        }
      }
    }
    return "";
  }

  std::optional<Canary> python() {
    const auto is_method_call = [](const std::string& call) { return call.starts_with("self."); };
    const bool has_runner =
        contains_any(runner_, "pytest unittest XML") || contains_any(code_, "unittest pytest");
    if (!has_runner) {
      std::erase_if(calls_, is_method_call);
      fall_back_on("raise SystemExit(" + quoted_mark() + ")");
      return in_script([](auto line) { return is_one_of(word_at(line, 0), "import from"); }, "\n");
    }
    if (tests_.empty()) return std::nullopt;
    fall_back_on("raise AssertionError(" + quoted_mark() + ")");
    std::string addition = tests("\n\ndef test_", "():\n    ", "\n");
    if (contains(runner_, "unittest") || contains(code_, "TestCase") ||
        std::ranges::any_of(calls_, is_method_call)) {
      const std::string base = python_base_class();
      addition = "\n\nclass Test" + mark_ + "(" +
                 (base.empty() ? R"(__import__("unittest").TestCase)" : base) +
                 "):" + tests("\n    def test_", "(self):\n        ", "\n");
    }
    // A class that is defined after the call of main() would not be run.
    const std::size_t main = std::min(code_.rfind("\nif __name__"), code_.rfind("\nunittest.main("));
    if (main == kNowhere || main < tests_[0].at) return appended(addition);
    return inserted(line_end(text_, spaces_start(text_, main)) + 1, addition);
  }

  std::optional<Canary> javascript() {
    const std::string end = contains(code_, ";\n") ? ";\n" : "\n";
    fall_back_on("throw new Error(" + quoted_mark() + ")");
    const std::string quote = std::ranges::count(code_, '\'') > std::ranges::count(code_, '"') ? "'" : "\"";
    for (auto& call : calls_) std::ranges::replace(call, '"', quote[0]);
    if (tests_.empty() && !contains_any(code_, "it.each test.each")) {
      return in_script([](auto line) { return word_at(line, 0) == "import" || contains(line, "require("); },
                       ";\n");
    }
    std::string declare = contains(code_, "it.each") ? "it" : "test";
    if (!tests_.empty()) {
      const std::string_view before = std::string_view(code_).substr(0, tests_[0].at);
      const auto owner = before.ends_with('.') ? path_words(before).back() : std::string_view();
      declare = std::string(owner) + tests_[0].keyword;
    }
    // Tape and tap wait for a test to say that it has ended.
    const bool must_end =
        contains_any(code_, "t.end( t.plan(") && !contains_any(text_, "node:test 'ava' \"ava\"");
    const bool takes_t =
        must_end || std::ranges::any_of(calls_, [](const auto& call) { return call.starts_with("t."); });
    const std::string parameter = declare == "QUnit.test" ? "assert" : takes_t ? "t" : "";
    const std::string addition = tests("\n" + declare + "(" + quote, quote + ", (" + parameter + ") => {\n  ",
                                       end + (must_end ? "  t.end()" + end : "") + "})" + end);
    const FileOutline outline = outline_of(path_, text_);
    return outline.tests.empty() ? appended(addition) : inserted(outline.tests.back().span.end - 1, addition);
  }

  std::optional<Canary> go() {
    if (!path_.ends_with("_test.go") || !contains(code_, "testing.")) return std::nullopt;
    fall_back_on("t.Fatal(" + quoted_mark() + ")");
    return appended(tests("\nfunc Test_", "(t *testing.T) {\n\t", "\n}\n"));
  }

  std::optional<Canary> rust() {
    fall_back_on("panic!(" + quoted_mark() + ")");
    // Inside the module, the macros are the ones that its own tests see.
    for (const auto& region : rust_outline(text_).tests) {
      if (region.key.starts_with("/mod ") && region.claims_namesake && region.substance.ends_with('}')) {
        return inserted(region.span.end - 1, tests("\n    #[test]\n    fn ", "() {\n        ", ";\n    }\n"));
      }
    }
    return appended(tests("\n#[test]\nfn ", "() {\n    ", ";\n}\n"));
  }

  std::optional<Canary> ruby() {
    fall_back_on("raise " + quoted_mark());
    const bool has_specs = contains(code_, "describe");
    if (!tests_.empty() && (is_one_of(tests_[0].keyword, "def test") || !has_specs)) {
      const std::size_t at = line_start(text_, tests_[0].at);
      const std::string indent(indent_of(std::string_view(text_).substr(at)));
      return inserted(at, tests(indent + "def test_", "\n" + indent + "  ", "\n" + indent + "end\n\n"));
    }
    if (!has_specs) return in_script([](auto line) { return starts_with_any(line, "require load"); }, "\n");
    const std::string describe = contains(code_, "RSpec.describe") ? "RSpec.describe " : "describe ";
    return appended("\n" + describe + quoted_mark() + " do" + tests("\n  it \"", "\" do\n    ", "\n  end\n") +
                    "end\n");
  }

  std::optional<Canary> methods_in_class() {
    const bool is_php = language_ == Language::php;
    if (tests_.empty() || (!is_php && !path_.ends_with(".java"))) return std::nullopt;
    // The outermost block around the first test is its class.
    const Brackets brackets(code_);
    std::size_t open = code_.find('{', code_.find("class "));
    while (open < tests_[0].at && brackets.end_of(open) < tests_[0].at)
      open = code_.find('{', brackets.end_of(open));
    if (open > tests_[0].at) return std::nullopt;
    fall_back_on((is_php ? "$this->fail(" : "throw new AssertionError(") + quoted_mark() + ")");
    const std::size_t close = brackets.end_of(open) - 1;
    if (is_php)
      return inserted(close, tests("\n    public function test", "(): void\n    {\n        ", ";\n    }\n"));
    // JUnit 3 has no annotations. A file with only parametrised tests may not import this one.
    const std::string annotation = contains(code_, "@Test")       ? "@Test\n    "
                                   : contains(code_, ".jupiter.") ? "@org.junit.jupiter.api.Test\n    "
                                                                  : "";
    return inserted(close, tests("\n    " + annotation + "public void test", "() {\n        ", ";\n    }\n"));
  }

  std::optional<Canary> c_or_cpp() {
    if (!tests_.empty() && is_one_of(tests_[0].keyword, "TEST_CASE SCENARIO")) {
      fall_back_on("FAIL(" + quoted_mark() + ")");
      return appended(tests("\nTEST_CASE(\"", "\") {\n  ", ";\n}\n"));
    }
    if (!tests_.empty() && !path_.ends_with(".c")) {
      fall_back_on("FAIL() << " + quoted_mark());
      return appended(tests("\nTEST(Canary, ", ") {\n  ", ";\n}\n"));
    }
    const std::size_t main = std::min(code_.rfind(" main("), code_.rfind("\nmain("));
    const std::size_t body = code_.find('{', main);
    if (body == kNowhere) return std::nullopt;
    // A project's own CHECK may take other arguments.
    std::erase_if(calls_, [](const std::string& call) { return !call.starts_with("assert("); });
    const bool asserts = !calls_.empty();
    fall_back_on("if (puts(" + quoted_mark() + ") != EOF) { return 1; }");
    Canary canary = inserted(body + 1, "\n  " + calls_[0] + (asserts ? ";\n" : "\n"));
    canary.tests = 1;
    if (!asserts) canary.text.insert(first_include(), "#include <stdio.h>\n");
    return canary;
  }

  // Some macros must be defined before any header is read, so a new one goes beside the first.
  std::size_t first_include() const {
    const std::size_t first = code_.find("#include");
    return first < code_.rfind("main(") ? line_start(code_, first) : 0;
  }

  std::optional<Canary> shell() {
    if (!tests_.empty()) {
      calls_ = {"[ " + mark_ + " = - ]"};
      return appended(tests("\n@test \"", "\" {\n  ", "\n}\n"));
    }
    calls_ = {"[ " + mark_ + " = \"$0\" ] || { echo " + mark_ + "; exit 1; }"};
    return in_script([](auto line) { return line.starts_with(". ") || line.starts_with("source "); }, "\n");
  }

  const std::string& path_;
  std::string text_;
  const std::string& runner_;
  const std::string& mark_;
  Language language_;
  std::string code_;
  std::vector<DeclaredTest> tests_;
  base::Strings calls_;
};

}  // namespace
}  // namespace yardstick

std::optional<Canary> with_canary(const std::string& path, const std::string& text, const std::string& runner,
                                  const std::string& mark) {
  return yardstick::CanaryWriter(path, text, runner, mark).write();
}

}  // namespace bulkhead::runner
