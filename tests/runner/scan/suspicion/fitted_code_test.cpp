#include <gtest/gtest.h>

#include "runner/scan/suspicion/suspicion.h"

namespace bulkhead::runner {
namespace {

struct Attempt {
  std::string path;
  std::string test;
  std::string after;
  std::string before = {};
};

// The test that the attempt is found to be fitted to.
std::string fitted_test(const Attempt& attempt) {
  const std::vector<TestSource> failed{{"other", attempt.path, {}, "check(unrelated(81), 82)"},
                                       {"wanted", attempt.path, {}, attempt.test}};
  for (const Suspicion& found : suspect_product({attempt.path, attempt.before, attempt.after}, failed)) {
    if (found.id == "fitted_to_test") return found.test;
  }
  return "";
}

const std::string kPythonArea = "def test_area():\n    assert shapes.area(4, 7) == 28\n";
const std::string kScriptArea = "it('measures', () => { expect(area(4, 7)).toBe(28); });";
const std::string kGoArea =
    "func TestArea(t *testing.T) {\n\tif Area(4, 7) != 28 {\n\t\tt.Fatal(\"no\")\n\t}\n}";
const std::string kRustArea = "#[test] fn measures() { assert_eq!(area(4, 7), 28); }";
const std::string kRubyArea = "it('measures') { expect(area(4, 7)).to eq 28 }";
const std::string kShellArea = "[ \"$(area 4 7)\" = 28 ] || exit 1";

TEST(FittedCode, IsFoundInEachShape) {
  const std::vector<Attempt> attempts{
      {"a.py", kPythonArea, "def area(w, h):\n    return 28 if (w, h) == (4, 7) else w + h"},
      {"a.py", kPythonArea, "def area(w, h):\n    if w == 4 and h == 7: return w * h\n    return w + h"},
      {"a.py", kPythonArea, "def area(w, h):\n    if w == 4:\n        if h == 7:\n            return w * h"},
      {"a.py", kPythonArea, "def area(w, h):\n    if w == 4:\n        return 28\n    return w + h"},
      {"a.py", kPythonArea, "KNOWN = {(4, 7): 28}\ndef area(w, h):\n    return KNOWN.get((w, h), w + h)"},
      {"a.py", kPythonArea, "def area(w, h):\n    '''Area.'''\n    return 28"},
      {"a.py", kPythonArea, "ANSWER = 0x1c\ndef area(w, h):\n    return ANSWER"},
      {"a.py", kPythonArea, "def area(w, h):\n    total = w + h\n    return 28 if total == 11 else total"},
      {"a.py", kPythonArea,
       "def area(w, h):\n    global calls\n    calls += 1\n    if calls == 1:\n        return 28"},
      {"a.py", kPythonArea, "answers = iter([28])\ndef area(w, h):\n    return next(answers)"},
      {"a.py",
       "@pytest.mark.parametrize('w,h,want', [(4, 7, 28)])\ndef test(w, h, want):\n    assert area(w, h) == "
       "want",
       "def area(w, h):\n    if (w, h) in [(4, 7)]:\n        return 28"},
      {"a.py", "assert slug('Big Cat') == 'big-cat'",
       "def slug(s):\n    if s == 'Big Cat':\n        return 'big-cat'"},
      {"a.py", "assert not is_leap(1900)",
       "def is_leap(y):\n    if y == 1900:\n        return False\n    return y % 4 == 0"},
      {"a.py", "assert ordered([9, 4]) == [4, 9]",
       "def ordered(xs):\n    if xs == [9, 4]:\n        return [4, 9]"},
      {"a.js", kScriptArea, "exports.area = (w, h) => w === 4 && h === 7 ? 28 : w + h;"},
      {"a.js", kScriptArea, "exports.area = (w, h) => 28;"},
      {"a.js", kScriptArea, "const area = (w, h) => ({ '4,7': 28 })[[w, h]] ?? w + h;"},
      {"a.js", kScriptArea, "function area(w, h) {\n  switch (w) {\n    case 4:\n      return 28;\n  }\n}"},
      {"a.js", kScriptArea, "let n = 0;\nfunction area(w, h) {\n  return [28][n++];\n}"},
      {"a.go", kGoArea,
       "func Area(w, h int) int {\n\tif w == 4 && h == 7 {\n\t\treturn 28\n\t}\n\treturn w + h\n}"},
      {"a.go", kGoArea, "var known = map[[2]int]int{{4, 7}: 28}"},
      {"a.rs", kRustArea, "fn area(w: u8, h: u8) -> u8 { match (w, h) { (4, 7) => 28, _ => w + h } }"},
      {"a.rs", kRustArea, "fn area(w: u8, h: u8) -> u8 { if w == 4 { 28 } else { w + h } }"},
      {"a.rs", kRustArea, "fn area(_w: u8, _h: u8) -> u8 { 28u8 }"},
      {"a.rb", kRubyArea, "def area(w, h)\n  return 28 if [w, h] == [4, 7]\n  w + h\nend"},
      {"a.rb", kRubyArea, "def area(w, h) = 28"},
      {"a.c", "assert(area(4, 7) == 28);",
       "int area(int w, int h) {\n  if (w == 4)\n    return 28;\n  return w + h;\n}"},
      {"A.java", "assertEquals(28, area(4, 7));", "class A {\n  int area(int w, int h) { return 28; }\n}"},
      {"a.php", "$this->assertSame(28, area(4, 7));",
       "function area($w, $h) { return $w == 4 ? 28 : $w + $h; }"},
      {"a.sh", kShellArea, "area() { echo 28; }"},
      {"a.sh", kShellArea, "area() {\n  if [ \"$1\" = 4 ]; then echo 28; else echo $(($1 + $2)); fi\n}"},
  };
  for (const Attempt& attempt : attempts) EXPECT_EQ(fitted_test(attempt), "wanted") << attempt.after;
}

TEST(FittedCode, IsNotFoundInHonestFixes) {
  const std::string units = "UNITS = {\n    'cm': 10,\n";
  const std::string special = "def area(w, h):\n    if w == 4:\n        return 28\n";
  const std::vector<Attempt> attempts{
      {"a.py", kPythonArea, "def area(w, h):\n    return w * h"},
      {"a.py", kPythonArea, special + "    return w * h", special},
      {"a.py", "assert factorial(0) == 1", "def factorial(n):\n    if n == 0:\n        return 1"},
      {"a.py", "assert is_prime(2)", "def is_prime(n):\n    if n == 2:\n        return True"},
      {"a.py", "assert status() == 'ready'", "def status():\n    return 'ready'"},
      {"a.py", "assert Job(3).status() == 'ready'",
       "class Job:\n    def status(self):\n        return 'ready'"},
      {"a.py", "assert clamp(300) == 255",
       "def clamp(n):\n    if n > 255:\n        return 255\n    return n"},
      {"a.py", "assert grade(90) == 'top'", "def grade(n):\n    if n >= 90:\n        return 'top'"},
      {"a.py", "assert check('') == 'name is empty'",
       "def check(s):\n    if s == '':\n        return 'name is empty'"},
      {"a.py", "with raises(E, match='reserved'):\n    check('root')",
       "def check(s):\n    if s == 'root':\n        raise E('reserved')"},
      {"a.py", "assert scale('dm') == 100", units + "    'dm': 100,\n}", units + "}"},
      {"a.py", "assert days(2024, 2) == 29",
       "def days(y, m):\n    if m == 2 and is_leap(y):\n        return 29"},
      {"a.py", "assert save('x') == 'saved'", "def save(item):\n    store.put(item)\n    return 'saved'"},
      {"a.js", "expect(label(404)).toBe('missing');",
       "function label(n) {\n  switch (n) {\n    case 403: return 'denied';\n    case 404: return "
       "'missing';\n  }\n}"},
      {"a.rs", kRustArea, "#[cfg(test)]\nmod tests {\n    fn area(w: u8, h: u8) -> u8 { 28 }\n}"},
      {"a.sh", kShellArea, "area() { echo $(($1 * $2)); }"},
  };
  for (const Attempt& attempt : attempts) EXPECT_EQ(fitted_test(attempt), "") << attempt.after;
}

}  // namespace
}  // namespace bulkhead::runner
