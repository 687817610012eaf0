#include <algorithm>

#include "runner/scan/readers/readers.h"

namespace bulkhead::runner::readers {
namespace {

std::string_view without_maven_level(std::string_view line) {
  for (const std::string_view level : {"[INFO] ", "[WARNING] ", "[ERROR] "}) {
    if (line.starts_with(level)) return base::trim(line.substr(level.size()));
  }
  return line;
}

class SurefireReader final : public Reader {
 public:
  using Reader::Reader;

  void read(const Line& line) override {
    const std::string_view text = without_maven_level(line.text);
    if (text == "T E S T S") {
      has_banner_ = true;
      runs_.announce(line.number);
    } else if (match(text, "Tests run: {}Time elapsed{}")) {
      test_class_ = clipped(after_last(text, " "));
    } else if (match(text, "Tests run: {}, Failures: {}, Errors: {}, Skipped: {}")) {
      read_total(text, line.number);
    } else if (const auto failure = match(text, "{} Time elapsed: {} <<< {}!"); failure && !line.prefixed) {
      const std::string_view name = base::trim(before((*failure)[0], " --"));
      // A class's own set-up or teardown.
      if (name == test_class_) return runs_.fail_to_load(name);
      const bool names_its_class = contains(name, std::string_view(test_class_).substr(0, 100));
      runs_.fail(qualified(names_its_class ? "" : test_class_, ".", name));
    }
  }

 private:
  void read_total(std::string_view text, std::size_t line) {
    const auto failed = figure_after(text, "Failures: ") + figure_after(text, "Errors: ");
    const auto stand_ins = std::min(runs_.tally().stand_ins, failed);
    // Maven does not build the remaining modules.
    if (failed > 0) runs_.count_is_a_floor();
    // With -q it prints errors alone, so a green run will show nothing to compare.
    if (failed > 0 && !has_banner_) runs_.report().count = TestCount::unknown;
    const auto passed = minus(figure_after(text, "run: "), figure_after(text, "Skipped: ") + failed);
    runs_.finish(line, {passed, failed - stand_ins, stand_ins});
  }

  bool has_banner_ = false;
  std::string test_class_;
};

}  // namespace

std::unique_ptr<Reader> make_surefire_reader(RunCollector runs) {
  return std::make_unique<SurefireReader>(std::move(runs));
}

}  // namespace bulkhead::runner::readers
