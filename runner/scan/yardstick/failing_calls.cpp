#include "runner/scan/yardstick/failing_calls.h"

#include <algorithm>

#include "runner/scan/source_text.h"

namespace bulkhead::runner::yardstick {
namespace {

// In a pattern, % is the function as the file spells it, @ the mark in quotes and ~ another string.
struct AssertionForm {
  Language language;
  std::string_view names;
  std::string_view pattern;
  // Matchers such as `toBe` follow a call that wraps the value. This is its name, which the file must use
  // too.
  std::string_view subject;
};

constexpr AssertionForm kAssertionForms[] = {
    {Language::python, "assert", "assert @ == str(0), @"},
    {Language::python, "assertEqual assertEquals assertIs assertCountEqual assertIn assertRegex assert_equal",
     "%(@, ~)"},
    {Language::python, "assertNotEqual assertNotIn assertGreater assertLess", "%(@, @)"},
    {Language::python, "assertTrue assertIsNotNone", "%(None, @)"},
    {Language::python, "assertFalse assertIsNone", "%(@)"},
    {Language::python, "assertAlmostEqual", "%(0, 1, msg=@)"},
    {Language::python, "assertListEqual assertSequenceEqual", "%([@], [])"},
    {Language::python, "assertRaises raises", "%(KeyError, str, @)"},
    {Language::javascript, "toBe toEqual toStrictEqual toContain toMatch equal equals eql eq include",
     "expect(@)%(~)", "expect"},
    {Language::javascript, "toBeNull toBeUndefined toBeFalsy", "expect(@)%()", "expect"},
    {Language::javascript, "toBeTruthy toBeDefined", "expect(undefined)%()", "expect"},
    {Language::javascript, "toHaveLength", "expect(@)%(0)", "expect"},
    {Language::javascript, "toBeCloseTo", "expect(0)%(1)", "expect"},
    {Language::javascript,
     "equal equals strictEqual deepEqual deepStrictEqual is same strictSame assertEquals assertStrictEquals",
     "%(@, ~)"},
    {Language::javascript, "notEqual notStrictEqual notDeepEqual", "%(@, @)"},
    {Language::javascript, "assert ok true truthy isTrue", "%(!String(@), @)"},
    {Language::javascript, "throws", "%(() => @)"},
    {Language::go, "t.Fatal t.Fatalf t.Error t.Errorf", "%(@)"},
    {Language::go, "assert.Equal require.Equal assert.EqualValues assert.Contains require.Contains",
     "%(t, @, ~)"},
    {Language::go, "assert.True require.True", "%(t, false, @)"},
    {Language::go, "assert.False require.False", "%(t, true, @)"},
    {Language::go, "assert.Nil require.Nil assert.Empty require.Empty", "%(t, @)"},
    {Language::rust, "assert_eq", "%!(@, ~)"},
    {Language::rust, "assert_ne", "%!(@, @)"},
    {Language::rust, "assert", "%!(String::from(@).is_empty(), @)"},
    {Language::ruby, "eq eql equal be include match", "expect(@).to %(~)", "expect"},
    {Language::ruby, "be_nil be_empty be_falsey", "expect(@).to %", "expect"},
    {Language::ruby, "must_equal", "_(@)%(~)", "_"},
    {Language::ruby, "assert_equal assert_same assert_includes assert_match", "%(@, ~)"},
    {Language::ruby, "assert", "%(false, @)"},
    {Language::ruby, "refute assert_nil assert_empty", "%(@)"},
    {Language::jvm, "isEqualTo", "assertThat(@)%(~)", "assertThat"},
    {Language::jvm, "assertEquals assertSame", "%(@, ~)"},
    {Language::jvm, "assertNotEquals", "%(@, @)"},
    {Language::jvm, "assertTrue", "%(@.isEmpty())"},
    {Language::jvm, "assertFalse", "%(!@.isEmpty())"},
    {Language::jvm, "assertNull", "%(@)"},
    {Language::php, "assertEquals assertSame assertStringContainsString", "%(@, ~)"},
    {Language::php, "assertTrue assertFalse assertNull assertEmpty", "%(@)"},
    {Language::c, "EXPECT_EQ ASSERT_EQ", "%(0, 1) << @"},
    {Language::c, "EXPECT_NE ASSERT_NE", "%(0, 0) << @"},
    {Language::c, "EXPECT_STREQ ASSERT_STREQ", "%(@, ~)"},
    {Language::c, "EXPECT_TRUE ASSERT_TRUE", "%(false) << @"},
    {Language::c, "EXPECT_FALSE ASSERT_FALSE", "%(true) << @"},
    {Language::c, "assert REQUIRE CHECK", "%(sizeof(@) == 0)"},
};

// Just past a name with its qualifiers, such as `assert.strict.equal`, `$this->assertSame` or `.to.equal`.
std::size_t qualified_name_end(std::string_view code, std::size_t at) {
  while (at < code.size()) {
    if (starts_with_any(code.substr(at), "-> ::")) {
      at += 2;
    } else if (is_word_character(code[at]) || code[at] == '.' || code[at] == '$') {
      ++at;
    } else {
      break;
    }
  }
  return at;
}

// Whether a function with an assertion's name is one, and can be called from a new test as it is spelled.
bool can_call(Language language, std::string_view spelled, std::string_view name, std::string_view after) {
  const std::string_view owner = spelled.substr(0, spelled.size() - name.size());
  switch (language) {
    case Language::javascript:
      return after.starts_with('(') && (is_one_of(owner, "t. tap. t.assert.") ||
                                        starts_with_any(owner, "assert. chai.assert. strict.") ||
                                        (owner.empty() && !is_one_of(name, "true is same")));
    case Language::python:
      return name == "raises" ? owner == "pytest."
                              : !owner.starts_with('.') && (name != "assert" || owner.empty());
    case Language::go:
      return spelled.starts_with("t.") || after.starts_with("(t,");
    case Language::rust:
      return after.starts_with('!');
    case Language::jvm:
    case Language::php:
      return after.starts_with('(') &&
             (owner.empty() || is_one_of(owner, "Assert. Assertions. $this-> self:: static::") ||
              owner.starts_with("org."));
    default:
      return owner.empty() && !after.starts_with('.');
  }
}

// `before` is the code up to the matcher.
bool is_matcher(Language language, std::string_view spelled, std::string_view before) {
  if (language == Language::ruby && before.ends_with(".to ")) return !contains(spelled, ".");
  return spelled.starts_with('.') && before.ends_with(')') &&
         !contains_any(spelled, ".not. .resolves. .rejects. .eventually. .should.") &&
         (language != Language::javascript || spelled.starts_with(".to"));
}

std::string filled(std::string_view pattern, std::string_view spelled, const std::string& mark) {
  std::string call;
  for (const char c : pattern) {
    if (c == '%') {
      call += spelled;
    } else if (c == '@' || c == '~') {
      call += c == '@' ? '"' + mark + '"' : "\"-\"";
    } else {
      call += c;
    }
  }
  return call;
}

}  // namespace

base::Strings failing_calls(Language language, std::string_view code, const std::string& mark) {
  constexpr std::size_t kMostKinds = 4;
  std::vector<const AssertionForm*> forms;
  for (const auto& form : kAssertionForms) {
    if (form.language == language && contains(code, form.subject)) forms.push_back(&form);
  }
  std::map<std::string, std::size_t> uses;
  for (std::size_t at = 0, end = 0; at < code.size(); at = std::max(end, at + 1)) {
    end = qualified_name_end(code, at);
    if (end == at) continue;
    const std::string_view spelled = Span{at, end}.in(code);
    const std::string_view name =
        language == Language::go ? spelled : spelled.substr(spelled.find_last_of(".>:") + 1);
    for (const AssertionForm* form : forms) {
      if (!is_one_of(name, form->names)) continue;
      const bool fits = form->subject.empty() ? can_call(language, spelled, name, code.substr(end))
                                              : is_matcher(language, spelled, code.substr(0, at));
      if (fits) ++uses[filled(form->pattern, spelled, mark)];
    }
  }
  base::Strings calls;
  calls.reserve(uses.size());
  for (const auto& [call, count] : uses) calls.push_back(call);
  std::ranges::stable_sort(calls, std::greater(), [&](const std::string& call) { return uses.at(call); });
  calls.resize(std::min(calls.size(), kMostKinds));
  return calls;
}

}  // namespace bulkhead::runner::yardstick
