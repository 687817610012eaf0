#include <algorithm>

#include "runner/scan/readers/readers.h"

namespace bulkhead::runner::readers {
namespace {

// The list of results and the details of a failure spell the outer classes differently, so only the innermost
// is kept.
std::string test_unit_identity(std::string_view scope, std::string_view test) {
  return qualified(after_last(scope, "::"), "#", test);
}

// "test_adds(CalcTest)", where either part may hold brackets of its own.
std::optional<std::string> test_unit_failure(std::string_view text) {
  if (!text.ends_with(')')) return std::nullopt;
  std::size_t depth = 0;
  for (std::size_t at = text.size(); at-- > 0;) {
    if (text[at] == ')') ++depth;
    if (text[at] == '(' && --depth == 0) {
      return test_unit_identity(text.substr(at + 1, text.size() - at - 2), text.substr(0, at));
    }
  }
  return std::nullopt;
}

class TestUnitReader final : public Reader {
 public:
  using Reader::Reader;

  void read(const Line& line) override {
    if (line.whole == "Started" && line.previous.starts_with("Loaded suite ")) {
      runs_.begin(line.number);
      runs_.announce(line.number);
      in_details_ = false;
    } else if (match_counted(line.whole,
                             "{} tests, {} assertions, {} pendings, {} omissions, {} notifications")) {
      const auto failed = figure_before(line.whole, "failures") + figure_before(line.whole, "errors");
      const auto left_out = figure_before(line.whole, "pendings") + figure_before(line.whole, "omissions");
      runs_.finish_after_banner(line.number,
                                {minus(figure_before(line.whole, "tests"), failed + left_out), failed});
    } else if (!runs_.announced()) {
      return;
    } else if (line.whole.starts_with("==========")) {
      in_details_ = !in_details_;
    } else if (line.previous.starts_with("==========") || line.previous == "Failure:") {
      if (!read_failure(line) && !in_details_) read_progress(line);
    } else if (std::exchange(place_follows_, false)) {
      if (contains(line.whole, ".rb:") && contains(after_last(line.whole, ":in "), "test")) {
        runs_.note_file(before(line.whole, ":"));
      }
    } else if (!in_details_) {
      read_progress(line);
    }
  }

 private:
  // "Failure: test_adds(CalcTest)" or "Error: test_adds(CalcTest): RuntimeError: wrong"
  bool read_failure(const Line& line) {
    std::string_view text = line.whole;
    if (text.starts_with("Failure: ") || text.starts_with("Error: ")) {
      text.remove_prefix(text.find(' ') + 1);
    } else if (line.previous != "Failure:") {
      return false;
    }
    const auto end = std::min(text.find("):"), text.find(") ["));
    const auto identity = test_unit_failure(end == std::string_view::npos ? text : text.substr(0, end + 1));
    place_follows_ = identity && line.whole.starts_with("Failure: ");
    if (identity && identity->find('#') + 1 < identity->size()) {
      runs_.fail(*identity);
    } else {
      runs_.fail_to_load(before(text, ": "));  // a class's startup or shutdown
    }
    return true;
  }

  // "CalcTest: " and below it "  test_adds:\t\t.: (0.0001)", where what the test prints comes before the dot.
  void read_progress(const Line& line) {
    const auto timed = match(line.text, "{}: ({})");
    const auto tab = line.whole.find(":\t");
    // A long name leaves no room for a tab.
    const auto name_end = tab == std::string_view::npos && timed ? line.whole.rfind(":.: (") : tab;
    if (line.indent >= 2 && name_end != std::string_view::npos) {
      const std::string scope = outline_.path_to(line.indent, "");
      running_ = test_unit_identity(std::string_view(scope).substr(0, minus(scope.size(), 2)),
                                    line.whole.substr(line.indent, name_end - line.indent));
    } else if (running_.empty() && line.text.ends_with(':')) {
      outline_.enter(line.indent, line.text.substr(0, line.text.size() - 1));
      runs_.mark(line.number, LineRole::heading);
    }
    if (!timed || running_.empty()) return;
    if (line.text.substr(0, line.text.rfind(": (")).ends_with('.')) runs_.pass(running_, line.number);
    running_.clear();
  }

  Outline outline_{"::"};
  std::string running_;
  bool in_details_ = false;  // between two rules
  bool place_follows_ = false;
};

}  // namespace

std::unique_ptr<Reader> make_test_unit_reader(RunCollector runs) {
  return std::make_unique<TestUnitReader>(std::move(runs));
}

}  // namespace bulkhead::runner::readers
