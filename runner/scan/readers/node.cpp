#include <algorithm>

#include "runner/scan/readers/readers.h"
#include "runner/scan/readers/tap.h"

namespace bulkhead::runner::readers {
namespace {

// "✔ name (1.2ms) # SKIP", as the spec reporter prints a result.
std::optional<TestPoint> parse_spec_point(std::string_view text) {
  const bool passed = text.starts_with("✔ ");
  if (!passed && !text.starts_with("✖ ") && !text.starts_with("﹣ ")) return std::nullopt;
  const auto directive = text.rfind("ms) # ");
  const std::string_view timed = directive == std::string_view::npos ? text : text.substr(0, directive + 3);
  return TestPoint{.name = without_duration(timed.substr(timed.find(' ') + 1)),
                   .passed = passed,
                   .counts = !text.starts_with("﹣") && timed == text};
}

// Node reports a file as one test when it declared none: it failed to load, exited early or is a plain
// script.
bool is_node_file(std::string_view name) {
  constexpr std::array kEndings{".js", ".cjs", ".mjs", ".ts", ".cts", ".mts"};
  return (name.starts_with('/') || name.find(' ') == std::string_view::npos) &&
         std::ranges::any_of(kEndings, [&](const char* ending) { return name.ends_with(ending); });
}

// The file in "/work/a.test.js:2:50".
std::string_view node_location_file(std::string_view location) {
  if (location.starts_with("file://")) location.remove_prefix(7);
  return before(location, ":");
}

// Node's own runner, with either reporter. Only the closing totals are peculiar to it.
class NodeReader final : public Reader {
 public:
  using Reader::Reader;

  void read(const Line& line) override {
    if (in_yaml_ && line.indent > 0) return read_yaml(line);
    in_yaml_ = false;
    if (line.whole == "TAP version 13" && form_ != Form::spec) {
      begin(Form::tap, line.number);
    } else if (form_ == Form::tap && line.text == "---") {
      in_yaml_ = true;
      read_yaml(line);
    } else if (line.whole.starts_with("ℹ ")) {
      read_total(line.whole.substr(line.whole.find(' ') + 1), line.number);
    } else if (line.whole == "✖ failing tests:") {
      form_ = Form::recap;
    } else if (!read_spec(line) && form_ == Form::tap) {
      read_tap(line);
    }
  }

 private:
  enum class Form { none, tap, spec, recap };  // the spec reporter repeats the failures after its totals

  void begin(Form form, std::size_t line) {
    runs_.break_off();
    runs_.cover(line);
    form_ = form;
    last_indent_ = 0;
    passed_files_ = 0;
  }

  bool read_spec(const Line& line) {
    const auto heading = match(line.text, "▶ {}");
    const auto point = parse_spec_point(line.text);
    if (!heading && !point) return false;
    if (form_ == Form::recap && point && !point->passed && line.previous.starts_with("test at ")) return true;
    // Mocha's ticks are all indented, and a linter's crosses have no time.
    if (form_ != Form::spec && line.indent == 0 && (heading || line.text.ends_with("ms)"))) {
      begin(Form::spec, line.number);
    }
    if (form_ != Form::spec) return false;
    if (point) {
      read_result(*point, line);
    } else {
      enter(line, (*heading)[0]);
    }
    return true;
  }

  void read_tap(const Line& line) {
    if (const auto heading = match(line.text, "# Subtest: {}")) {
      enter(line, (*heading)[0]);
    } else if (line.whole.starts_with("# ")) {
      read_total(line.whole.substr(2), line.number);
    } else if (line.indent > 0 && line.text.starts_with("1..")) {
      runs_.mark(line.number, LineRole::aside);
    } else if (const auto point = parse_tap_point(line.text)) {
      if (point->passed && point->counts && contains(line.previous, "# Subtest: ")) {
        runs_.mark(heading_line_, LineRole::aside);
      }
      read_result(*point, line);
    }
  }

  void read_yaml(const Line& line) {
    if (last_passed_) runs_.mark(line.number, LineRole::aside);
    if (line.indent != last_indent_ + 2) return;
    if (const auto location = match(line.text, "location: '{}'"))
      runs_.note_file(node_location_file((*location)[0]));
    in_yaml_ = line.text != "...";
  }

  void enter(const Line& line, std::string_view heading) {
    outline_.enter(line.indent, without_duration(heading));
    runs_.mark(heading_line_ = line.number, LineRole::heading);
  }

  void read_result(const TestPoint& point, const Line& line) {
    // A group's own result comes straight after those of its members.
    const bool group = std::exchange(last_indent_, line.indent) > line.indent;
    last_passed_ = point.passed && point.counts;
    if (!point.counts || (group && !point.passed)) return;
    if (line.indent == 0 && !group && is_node_file(point.name)) {
      runs_.note_file(point.name);
      if (point.passed) {
        ++passed_files_;
      } else {
        runs_.fail_to_load(point.name);
      }
    } else if (point.passed) {
      // Groups too: a test that failed before it started its subtests becomes one when it is mended.
      runs_.pass(outline_.path_to(line.indent, point.name), line.number);
    } else {
      runs_.fail(outline_.path_to(line.indent, point.name));
    }
  }

  void read_total(std::string_view text, std::size_t line) {
    const auto label = before(text, " ");
    if (label == "tests") totals_ = {};
    if (label == "pass") totals_.passed += figure_after(text, " ");
    if (label == "fail" || label == "cancelled") totals_.failed += figure_after(text, " ");
    if (label != "duration_ms") return;
    const auto failed_files = std::min(runs_.tally().stand_ins, totals_.failed);
    const Totals totals{minus(totals_.passed, passed_files_), totals_.failed - failed_files, failed_files};
    if (passed_files_ + failed_files > 0) {
      runs_.report().count = totals.passed + totals.failed == 0 ? TestCount::unknown : TestCount::at_least;
    }
    runs_.finish(line, totals);
    form_ = Form::none;
    passed_files_ = 0;
    totals_ = {};
  }

  Outline outline_{" > "};
  Form form_ = Form::none;
  Totals totals_;
  std::size_t heading_line_ = 0;
  std::size_t last_indent_ = 0;
  std::uint64_t passed_files_ = 0;
  bool last_passed_ = false;
  bool in_yaml_ = false;
};

}  // namespace

std::unique_ptr<Reader> make_node_reader(RunCollector runs) {
  return std::make_unique<NodeReader>(std::move(runs));
}

}  // namespace bulkhead::runner::readers
