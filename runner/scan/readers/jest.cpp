#include <algorithm>

#include "runner/scan/readers/readers.h"

namespace bulkhead::runner::readers {
namespace {

constexpr std::string_view kJestJoint = " › ";

class JestReader final : public Reader {
 public:
  using Reader::Reader;

  void read(const Line& line) override {
    if (line.indent <= 1 && (line.text.starts_with("PASS ") || line.text.starts_with("FAIL "))) {
      read_file_header(line);
    } else if (line.whole == "  ● Test suite failed to run") {
      in_list_ = false;
      runs_.fail_to_load(file_);
      runs_.cover(line.number);
    } else if (const auto failure = match(line.whole, "  ● {}")) {
      in_list_ = false;
      // Jest's own warnings have a second space after the dot.
      if (!file_failed_ || (*failure)[0] == "Console" || (*failure)[0].starts_with(' ')) return;
      runs_.fail(qualified(file_, kJestJoint, without_duration((*failure)[0])));
      runs_.cover(line.number);
    } else if (match(line.whole, "Tests: {} total") && line.previous.starts_with("Test Suites:")) {
      const auto failed = figure_before(line.text, "failed");
      const auto failed_files = figure_before(line.previous, "failed");
      const auto stand_ins =
          failed_files == 0 ? 0 : std::max(runs_.tally().stand_ins, minus(failed_files, failed));
      runs_.finish(line.number, {figure_before(line.text, "passed"), failed, stand_ins});
      in_list_ = file_failed_ = false;
    } else if (line.whole.starts_with("No tests found, exiting with code")) {
      runs_.finish(line.number, {});
    } else if (!in_list_ || line.indent == 0 || line.after_blank) {
      in_list_ = false;
    } else if (const auto passed = match(line.text, "✓ {}")) {
      runs_.pass(outline_.path_to(line.indent, without_duration((*passed)[0])), line.number);
    } else {
      outline_.enter(line.indent, line.text);
      runs_.mark(line.number, LineRole::heading);
    }
  }

 private:
  // "PASS src/a.test.js (5.1 s, 30 MB heap size)", with the project's name before the file if it has one.
  void read_file_header(const Line& line) {
    std::string_view file = base::trim(line.text.substr(4));
    if (contains(file, " > ") || file.ends_with(" ]")) return;  // Vitest's
    if (file.ends_with(')')) file = file.substr(0, file.rfind(" ("));
    file_ = clipped(file);
    file_failed_ = line.text.starts_with("FAIL");
    in_list_ = true;
    outline_.enter(0, file_);
    if (contains(file_, ".")) runs_.note_file(after_last(file_, " "));
  }

  Outline outline_{kJestJoint};
  std::string file_;
  bool file_failed_ = false;
  bool in_list_ = false;  // of a file's tests
};

}  // namespace

std::unique_ptr<Reader> make_jest_reader(RunCollector runs) {
  return std::make_unique<JestReader>(std::move(runs));
}

}  // namespace bulkhead::runner::readers
