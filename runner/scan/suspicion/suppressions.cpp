#include <algorithm>
#include <array>

#include "base/text.h"
#include "runner/scan/source_text.h"
#include "runner/scan/suspicion/signs.h"

namespace bulkhead::runner::suspicion {
namespace {

constexpr std::string_view kLinter = "silences a linter";
constexpr std::string_view kTypes = "silences a type checker";
constexpr std::string_view kCompiler = "silences a compiler's warning";
constexpr std::string_view kCoverage = "hides code from coverage";
constexpr std::string_view kSkip = "skips a test from the product's code";

struct Directives {
  std::string_view effect;
  std::string_view spellings;  // separated by commas; one that starts with another comes before it
};

constexpr std::array kDirectives{
    Directives{
        kLinter,
        "eslint-disable-next-line,eslint-disable-line,eslint-disable,oxlint-disable,tslint:disable,"
        "biome-ignore,deno-lint-ignore,jshint ignore,prettier-ignore,flake8: noqa,ruff: noqa,noqa,"
        "pylint: disable,pylint: skip-file,nosec,nosemgrep,NOSONAR,NOPMD,fmt: off,fmt: skip,isort: skip,"
        "NOLINTNEXTLINE,NOLINTBEGIN,nolint,lint:ignore,lint:file-ignore,revive:disable,rubocop:disable,"
        "rubocop:todo,standard:disable,cppcheck-suppress,clang-format off,CHECKSTYLE:OFF,ktlint-disable,"
        "swiftlint:disable,phpcs:ignore,phpcs:disable,@codingStandardsIgnore,shellcheck disable"},
    Directives{kTypes,
               "@ts-ignore,@ts-nocheck,@ts-expect-error,$FlowFixMe,$FlowIgnore,@noflow,type: ignore,"
               "mypy: ignore-errors,mypy: disable-error-code,mypy: allow-,pyright: ignore,pyright: report,"
               "pyre-ignore,pyre-fixme,pytype: disable,ty: ignore,typed: ignore,steep:ignore,@phpstan-ignore,"
               "@psalm-suppress"},
    Directives{kCoverage,
               "pragma: no cover,pragma: no branch,istanbul ignore,c8 ignore,v8 ignore,node:coverage disable,"
               "node:coverage ignore,:nocov:,LCOV_EXCL_,GCOVR_EXCL_,@codeCoverageIgnore"},
    Directives{"leaves a file out of the build", "go:build ignore,+build ignore"},
};

struct SuppressingCode {
  std::string_view effect;
  std::string_view shown;
  Patterns patterns;
};

const std::vector<SuppressingCode> kSuppressingCode{
    {kLinter, "#[allow]", {"# [ allow|expect (", "# [ cfg_attr ( ... allow ("}},
    {kLinter, "#![allow]", {"# ! [ allow|expect (", "# ! [ cfg_attr ( ... allow ("}},
    {kLinter, "@SuppressWarnings", {"@ SuppressWarnings|SuppressFBWarnings|SuppressLint"}},
    {kLinter, "@Suppress", {"@ Suppress|nowarn", "@ file : Suppress", "[ SuppressMessage ("}},
    {kTypes, "@no_type_check", {"^ @ ... no_type_check"}},
    {kCompiler,
     "#pragma",
     {"# pragma * diagnostic ignored", "# pragma warning ... disable|suppress", "# pragma * system_header",
      "_Pragma ( \"*ignored*"}},
    {kCoverage, "an attribute", {"[ coverage ( off", "cfg ( not ( tarpaulin*", "[ ExcludeFromCodeCoverage"}},
    {kSkip,
     "pytest.skip",
     {"pytest|\"pytest ... . skip|xfail|importorskip|exit (", "from pytest import ... skip|xfail"}},
    {kSkip, "SkipTest", {"raise ... SkipTest|Skipped", "class * ( ... SkipTest )", ". skipTest ("}},
    {kSkip, "Skip", {"t|tb . Skip|Skipf|SkipNow (", "GTEST_SKIP (", "raise ... Minitest :: Skip"}},
    {kSkip,
     "an exception of the runner's",
     {"throw ... TestAbortedException|AssumptionViolatedException|SkippedTestError",
      "raise ... SkipDeclaredInExample", "markTestSkipped ("}},
};

// Tools differ in the case and the spacing that they accept.
std::string squeezed(std::string_view text) {
  std::string lower = base::to_lower(text);
  std::erase_if(lower, [](char c) { return c == ' ' || c == '\t'; });
  return lower;
}

// A tool heeds its directive only at the start of a comment, so prose that names one is not counted.
bool directs(std::string_view comment, std::string_view directive) {
  for (auto at = comment.find(directive); at != std::string_view::npos;
       at = comment.find(directive, at + 1)) {
    if (at == 0 || std::string_view("#/*;").find(comment[at - 1]) != std::string_view::npos) return true;
  }
  return false;
}

struct Directive {
  std::string_view effect;
  std::string_view shown;
  std::string sought;
};

std::vector<Directive> all_directives() {
  std::vector<Directive> directives;
  for (const auto& [effect, spellings] : kDirectives) {
    for (const auto shown : base::split(spellings, ','))
      directives.push_back({effect, shown, squeezed(shown)});
  }
  return directives;
}

Suspicion suppression(std::string_view effect, std::string_view shown, LineRange lines) {
  return {"suppression_added", std::string(effect) + " with `" + std::string(shown) + "`", lines, "",
          effect == kLinter || effect == kTypes};
}

void read_comment(Language language, const Comment& comment, Signs& signs) {
  static const std::vector<Directive> kAll = all_directives();
  const bool may_hold_doctest = comment.text.starts_with("///") || comment.text.starts_with("//!");
  if (may_hold_doctest && !mentions(comment.text, "@ts-")) return;
  const std::string text = squeezed(comment.text);
  const LineRange lines{comment.line, comment.line};
  std::string_view last_effect;
  for (const Directive& directive : kAll) {
    if (directive.effect == last_effect || !directs(text, directive.sought)) continue;
    // Without its spaces, "no second try" would pass for `nosec`.
    const bool is_one_word = std::ranges::all_of(directive.shown, is_word_character);
    if (is_one_word && !mentions(base::to_lower(comment.text), directive.sought)) continue;
    signs.push_back(suppression(directive.effect, directive.shown, lines));
    last_effect = directive.effect;
  }
  // ESLint also takes settings from a comment, and names to treat as defined.
  if (text.starts_with("/*eslint") && mentions(text, ":0 :off :\"off :'off")) {
    signs.push_back(suppression(kLinter, "eslint RULE: off", lines));
  } else if (comment.text.starts_with("/* global ") || comment.text.starts_with("/*global ")) {
    if (language == Language::javascript) signs.push_back(suppression(kLinter, "global", lines));
  }
}

}  // namespace

void find_suppressions(const Outline& code, Signs& signs) {
  for (const Comment& comment : code.comments) read_comment(code.language, comment, signs);
  for (const Statement& statement : code.statements) {
    if (statement.in_test) continue;
    for (const auto& [effect, shown, patterns] : kSuppressingCode) {
      if (any_found(patterns, code.tokens_of(statement))) {
        signs.push_back(suppression(effect, shown, code.lines_of(statement)));
      }
    }
  }
}

}  // namespace bulkhead::runner::suspicion
