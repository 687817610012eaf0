#include "runner/scan/passing_lines.h"

#include <gmock/gmock.h>

#include "tests/runner/scan/captures.h"

namespace bulkhead::runner {
namespace {

constexpr std::string_view kMochaPasses =
    "  app\n    ✔ starts\n    routes\n      ✔ gets\n\n  view\n    ✔ renders\n";
constexpr std::string_view kMochaFailure = R"(  calc
    ✔ loads
    1) adds

  4 passing (5ms)
  1 failing

  1) calc
       adds:
     Error: expected
      ✔ one
      ✔ two
      ✔ three
)";

TEST(PassingLines, BecomeACountWithTheirHeadings) {
  EXPECT_EQ(without_passing_lines(std::string(kMochaPasses).append(kMochaFailure)),
            std::string("[3 passing tests]\n").append(kMochaFailure));
}

TEST(PassingLines, AreFoundBehindAPrefix) {
  const std::string failure = behind_prefix("a test: ", kMochaFailure);
  EXPECT_EQ(without_passing_lines(behind_prefix("a test: ", kMochaPasses) + failure),
            "[3 passing tests]\n" + failure);
}

TEST(PassingLines, TakeTheLinesThatStartedThemAlong) {
  for (const char* name :
       {"go-v.green", "node-tap.green", "ctest.green", "pytest-named.green", "rspec-doc.green"}) {
    EXPECT_THAT(without_passing_lines(captured(name)), testing::ContainsRegex(R"(\[[0-9] passing tests\])"))
        << name;
  }
}

TEST(PassingLines, LeaveEveryFailureAsItWas) {
  for (const auto& entry : std::filesystem::directory_iterator(captures_folder())) {
    const std::string text = base::read_file(entry.path());
    const std::string kept = without_passing_lines(text);
    for (const auto line : base::lines(text)) {
      for (const char* word : {"FAIL", "Fail", "rror", "wrong", "not ok", "✖", "✕"}) {
        if (line.find(word) == std::string_view::npos) continue;
        EXPECT_THAT(kept, testing::HasSubstr(std::string(line))) << entry.path();
      }
    }
  }
}

TEST(PassingLines, OtherOutputIsUntouched) {
  for (const char* output : {"", "\n\n", "  ✔ built\n  ✔ linked\n  ✔ copied\r\nno line end"}) {
    EXPECT_EQ(without_passing_lines(output), output);
  }
}

}  // namespace
}  // namespace bulkhead::runner
