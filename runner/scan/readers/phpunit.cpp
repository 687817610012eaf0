#include <algorithm>

#include "runner/scan/readers/readers.h"

namespace bulkhead::runner::readers {
namespace {

class PhpUnitReader final : public Reader {
 public:
  using Reader::Reader;

  void read(const Line& line) override {
    if (match(line.whole, "PHPUnit {} by Sebastian Bergmann{}")) {
      runs_.begin(line.number);
      runs_.announce(line.number);
    } else if (match_counted(line.whole, "OK ({} test{}, {} assertion{})")) {
      finish(line, {.passed = figure_after(line.whole, "(")});
    } else if (match_counted(line.whole, "Tests: {}, Assertions: {}.")) {
      read_totals(line);
    } else if (line.whole == "No tests executed!" && runs_.announced()) {
      finish(line, {});
    } else if (const auto list = match(line.whole, "There w{} {} {}:"); list && is_number((*list)[1])) {
      // Risky, skipped and incomplete tests, warnings and deprecations are listed in the same way.
      in_failures_ = (*list)[2].starts_with("failure") || (*list)[2].starts_with("error");
      listed_ = 0;
    } else if (!in_failures_) {
      return;
    } else if (const auto entry = match_counted(line.whole, "{}) {}");
               entry && (*entry)[0] == std::to_string(listed_ + 1)) {
      ++listed_;
      read_failure((*entry)[1]);
    } else if (const auto frame = match(line.whole, "/{}Test.php:{}"); frame && is_number((*frame)[1])) {
      runs_.note_file(before(line.whole, ":"));
    }
  }

 private:
  // "CalcTest::testMany with data set #1 (7, 7)". The data may differ from run to run.
  void read_failure(std::string_view text) {
    const std::string_view name = before(text, " (");
    if (!contains(name, "::") || name.ends_with("BeforeClass") || name.ends_with("AfterClass")) {
      runs_.fail_to_load(name);
    } else {
      runs_.fail(name);
    }
  }

  void read_totals(const Line& line) {
    const auto figure = [&](std::string_view label) { return figure_after(line.whole, label); };
    const auto failed = figure(", Failures: ") + figure(", Errors: ");
    const auto stand_ins = std::min(runs_.tally().stand_ins, failed);
    const auto passed = minus(figure("Tests: "), failed + figure(", Skipped: ") + figure(", Incomplete: "));
    finish(line, {passed, failed - stand_ins, stand_ins});
  }

  void finish(const Line& line, Totals totals) {
    in_failures_ = false;
    runs_.finish_after_banner(line.number, totals);
  }

  bool in_failures_ = false;
  std::uint64_t listed_ = 0;
};

}  // namespace

std::unique_ptr<Reader> make_phpunit_reader(RunCollector runs) {
  return std::make_unique<PhpUnitReader>(std::move(runs));
}

}  // namespace bulkhead::runner::readers
