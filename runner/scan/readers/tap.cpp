#include "runner/scan/readers/tap.h"

#include "runner/scan/readers/readers.h"

namespace bulkhead::runner::readers {
namespace {

class TapReader final : public Reader {
 public:
  using Reader::Reader;

  void read(const Line& line) override {
    in_yaml_ = line.indent > 0 && (in_yaml_ || line.text == "---") && line.text != "...";
    if (in_yaml_) return;
    if (line.whole.starts_with("TAP version ")) {
      record_subtest_failures();
      runs_.break_off();
      runs_.announce(line.number);
      planned_ = seen_ = 0;
    } else if (line.whole.starts_with("1..") && is_number(before(line.whole.substr(3), " "))) {
      runs_.announce(line.number);
      planned_ = figure_after(line.whole, "1..");
    } else if (const auto point = parse_tap_point(line.text)) {
      read_point(*point, line);
    }
    if (planned_ > 0 && seen_ == planned_) {
      runs_.finish(line.number, runs_.tally());
      planned_ = seen_ = 0;
    }
  }

 private:
  void end() override { record_subtest_failures(); }

  void read_point(const TestPoint& point, const Line& line) {
    runs_.cover(line.number);
    if (line.indent == 0) {
      ++seen_;
      // The parent's result decides: it may expect its subtests to fail, or only quote them.
      if (point.passed || !point.counts) failed_subtests_.clear();
      record_subtest_failures();
    }
    if (!point.counts) return;
    std::string name =
        point.name.empty() ? "test " + std::to_string(seen_) : std::string(clipped(point.name));
    if (point.passed) {
      runs_.pass(name, line.number);
    } else if (line.indent == 0) {
      runs_.fail(name);
    } else if (runs_.afford(Ration::failures, name)) {
      failed_subtests_.push_back(std::move(name));
    }
  }

  void record_subtest_failures() {
    for (const auto& name : std::exchange(failed_subtests_, {})) runs_.fail(name);
  }

  base::Strings failed_subtests_;
  std::uint64_t planned_ = 0;
  std::uint64_t seen_ = 0;
  bool in_yaml_ = false;
};

}  // namespace

std::optional<TestPoint> parse_tap_point(std::string_view text) {
  TestPoint point{.passed = !text.starts_with("not ")};
  if (!point.passed) text.remove_prefix(4);
  // The tab tells the "ok" of `go test` apart.
  if ((text != "ok" && !text.starts_with("ok ")) || text.starts_with("ok  \t")) return std::nullopt;
  text = base::trim(text.substr(2));
  if (const auto number = before(text, " "); is_number(number)) text.remove_prefix(number.size());
  const std::string_view name = text.starts_with('#') ? "" : before(text, " #");
  const std::string directive = base::to_lower(text.substr(name.size()));
  point.counts =
      directive.find("# skip") == std::string::npos && directive.find("# todo") == std::string::npos;
  point.name = base::trim(name);
  if (point.name.starts_with("- ")) point.name.remove_prefix(2);
  return point;
}

std::unique_ptr<Reader> make_tap_reader(RunCollector runs) {
  return std::make_unique<TapReader>(std::move(runs));
}

}  // namespace bulkhead::runner::readers
