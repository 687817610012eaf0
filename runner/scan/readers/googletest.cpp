#include "runner/scan/readers/readers.h"

namespace bulkhead::runner::readers {
namespace {

class GoogleTestReader final : public Reader {
 public:
  using Reader::Reader;

  void read(const Line& line) override {
    if (started_ && read_total(line)) return;
    if (line.whole.starts_with("[==========] Running ")) {
      runs_.begin(line.number);
      runs_.announce(line.number);
    } else if (match_counted(line.whole, "[==========] {} test{} from {} ran.{}")) {
      started_ = figure_after(line.whole, "] ");
      last_line_ = line.number;
    } else if (const auto result = match(line.whole, "{}[  {} ] {} ms)"); result && !line.prefixed) {
      // A parameter follows the name after a comma, and may be printed with an address.
      const std::string_view name = (*result)[2].substr(0, (*result)[2].find_first_of(", "));
      const std::string_view outcome = base::trim((*result)[1]);
      if (outcome == "FAILED") runs_.fail(name);
      if (outcome != "OK") return;
      runs_.pass(name, line.number);
      if (line.previous.starts_with("[ RUN ") && !line.after_blank)
        runs_.mark(line.number - 1, LineRole::aside);
    }
  }

 private:
  // False when the line is no longer this run's.
  bool read_total(const Line& line) {
    if (match_counted(line.whole, "[  PASSED  ] {} test{}")) {
      passed_ = figure_after(line.whole, "] ");
    } else if (match_counted(line.whole, "[  SKIPPED ] {} test{}")) {
      started_ = minus(*started_, figure_after(line.whole, "] "));
    } else if (const auto suite = match(line.whole, "[  FAILED  ] {}: SetUpTestSuite or TearDownTestSuite")) {
      runs_.fail_to_load((*suite)[0]);
    } else if (line.whole.ends_with(" ms)") ||
               (!line.whole.starts_with("[  SKIPPED ] ") && !line.whole.starts_with("[  FAILED  ] "))) {
      end();
      return false;
    }
    last_line_ = line.number;
    return true;
  }

  void end() override {
    if (!started_) return;
    const auto started = *std::exchange(started_, std::nullopt);
    const auto passed = std::exchange(passed_, std::nullopt).value_or(minus(started, runs_.tally().failed));
    runs_.finish(last_line_, {passed, minus(started, passed), runs_.tally().stand_ins});
  }

  std::optional<std::uint64_t>
      started_;  // while the lines that follow "3 tests from 1 test suite ran" are read
  std::optional<std::uint64_t> passed_;
  std::size_t last_line_ = 0;
};

}  // namespace

std::unique_ptr<Reader> make_googletest_reader(RunCollector runs) {
  return std::make_unique<GoogleTestReader>(std::move(runs));
}

}  // namespace bulkhead::runner::readers
