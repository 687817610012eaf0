#include "runner/scan/readers/readers.h"

namespace bulkhead::runner::readers {
namespace {

// A spec is numbered, as in "calc#test_0002_adds", and the number changes when one is added above it.
std::string minitest_identity(std::string_view name) {
  const auto spec = match(name, "{}#test_{}_{}");
  if (!spec || (*spec)[1].size() != 4 || !is_number((*spec)[1])) return std::string(clipped(name));
  return qualified((*spec)[0], "#", (*spec)[2]);
}

bool is_minitest_failure_heading(std::string_view line) {
  const std::string_view heading = after_last(base::trim(line), ") ");
  return heading == "Failure:" || heading == "Error:";
}

class MinitestReader final : public Reader {
 public:
  using Reader::Reader;

  void read(const Line& line) override {
    if (match(line.whole, "Run options: {}--seed {}") ||
        line.whole.starts_with("Started with run options ")) {
      runs_.begin(line.number);
      runs_.announce(line.number);
    } else if (match_counted(line.whole, "{} {} assertions, {} failures, {} errors, {} skips")) {
      const auto failed = figure_before(line.whole, "failures") + figure_before(line.whole, "errors");
      const auto passed = minus(figure_after(line.whole, ""), failed + figure_before(line.whole, "skips"));
      runs_.finish_after_banner(line.number, {passed, failed});
    } else if (!runs_.announced()) {
      return;
    } else if (line.whole.ends_with(':') && contains(line.whole, "#") &&
               is_minitest_failure_heading(line.previous)) {
      read_failure(line.whole.substr(0, line.whole.size() - 1));
    } else {
      read_progress(line);
    }
  }

 private:
  // "Calc#test_adds = 0.00 s = .", where what the test prints comes before the time.
  void read_progress(const Line& line) {
    const std::string_view name = before(line.whole, " = ");
    if (running_.empty() && name != line.whole && contains(name, "#test_"))
      running_ = minitest_identity(name);
    if (running_.empty() || !line.whole.substr(0, line.whole.size() - 1).ends_with(" s = ")) return;
    if (line.whole.ends_with('.')) runs_.pass(running_, line.number);
    running_.clear();
  }

  // "Calc#test_adds [test/calc_test.rb:4]", or the name alone for an error.
  void read_failure(std::string_view text) {
    const auto place = text.rfind(" [");
    if (text.ends_with(']') && place != std::string_view::npos && contains(text.substr(place), ".rb:")) {
      runs_.note_file(before(text.substr(place + 2), ":"));
      text = text.substr(0, place);
    }
    runs_.fail(minitest_identity(before(text, " = ")));
  }

  std::string running_;
};

}  // namespace

std::unique_ptr<Reader> make_minitest_reader(RunCollector runs) {
  return std::make_unique<MinitestReader>(std::move(runs));
}

}  // namespace bulkhead::runner::readers
