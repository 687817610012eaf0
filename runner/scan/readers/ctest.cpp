#include "runner/scan/readers/readers.h"

namespace bulkhead::runner::readers {
namespace {

class CtestReader final : public Reader {
 public:
  using Reader::Reader;

  void read(const Line& line) override {
    if (line.whole.starts_with("Test project /")) {
      runs_.begin(line.number);
      runs_.announce(line.number);
    } else if (line.whole == "No tests were found!!!") {
      runs_.finish(line.number, {});
    } else if (match_counted(line.whole, "{}% tests passed{} out of {}")) {
      runs_.finish(line.number, {runs_.report().passing.size(), figure_before(line.whole, "tests failed")});
    } else if (line.text.starts_with("Start ")) {
      start_line_ = line.number;
    } else if (const auto fields = match(line.whole, "{}Test {}: {} .{} sec"); fields && !line.prefixed) {
      if (base::trim((*fields)[1]).starts_with('#')) read_result((*fields)[2], (*fields)[3], line.number);
    }
  }

 private:
  // "1/4 Test #1: name .....***Failed    0.00 sec"
  void read_result(std::string_view test, std::string_view outcome, std::size_t line) {
    if (contains(outcome, "***Skipped") || contains(outcome, "(Disabled)")) return;
    // A test that is repeated has a line each time, and the last one decides.
    const std::string name(clipped(test));
    runs_.report().failing.erase(name);
    runs_.report().passing.erase(name);
    if (contains(outcome, "***")) return runs_.fail(name);
    runs_.pass(name, line);
    if (start_line_ + 1 == line) runs_.mark(start_line_, LineRole::aside);
  }

  std::size_t start_line_ = 0;
};

}  // namespace

std::unique_ptr<Reader> make_ctest_reader(RunCollector runs) {
  return std::make_unique<CtestReader>(std::move(runs));
}

}  // namespace bulkhead::runner::readers
