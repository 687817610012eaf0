#include "runner/scan/readers/readers.h"

namespace bulkhead::runner::readers {
namespace {

constexpr std::string_view kMochaJoint = " > ";

bool is_mocha_stand_in(std::string_view title) {
  return contains(title, "\" hook") || contains(title, "Uncaught error outside test suite");
}

class MochaReader final : public Reader {
 public:
  using Reader::Reader;

  void read(const Line& line) override {
    if (totals_ && read_after_totals(line)) return;
    if (match_counted(line.whole, "  {} passing ({})")) {
      read_passing_total(line);
    } else if (line.indent == 0) {
      // console.log() spreads an object over indented lines, which would pass for headings.
      in_printed_object_ = line.text.ends_with('{') || line.text.ends_with('[');
    } else if (line.indent % 2 == 1) {
      return;
    } else if (line.text.starts_with("✔ ") || line.text.starts_with("✓ ")) {
      read_tick(line);
    } else if (line.text.starts_with("․")) {
      ticks_.clear();  // the dot reporter prints none, so they were another runner's
    } else if (!in_printed_object_ && !(line.text.starts_with("at ") && contains(line.text, ":"))) {
      if (line.indent == 2) suite_line_ = line.number;
      outline_.enter(line.indent, line.text);
      runs_.mark(line.number, LineRole::heading);
    }
  }

 private:
  struct Tick {
    std::string identity;
    std::size_t line;
    std::size_t suite_line;  // of its outermost heading
  };

  void read_tick(const Line& line) {
    in_printed_object_ = false;
    std::string identity =
        outline_.path_to(line.indent, without_duration(line.text.substr(line.text.find(' ') + 1)));
    if (!runs_.afford(Ration::passes, identity)) return runs_.passes_are_unnamed();
    ticks_.push_back({std::move(identity), line.number, line.indent == 2 ? line.number : suite_line_});
  }

  void read_passing_total(const Line& line) {
    totals_ = Totals{.passed = figure_before(line.whole, "passing")};
    // Other runners print ticks too; the last ones are Mocha's.
    for (auto i = minus(ticks_.size(), totals_->passed); i < ticks_.size(); ++i) {
      runs_.cover(ticks_[i].suite_line);
      runs_.pass(ticks_[i].identity, ticks_[i].line);
    }
    ticks_.clear();
    runs_.cover(last_line_ = line.number);
  }

  // False when the line is no longer this run's.
  bool read_after_totals(const Line& line) {
    // A failure's title has a line for each level, each indented further than the last.
    if (!title_.empty() && line.indent == title_indent_ + 2) {
      title_ = qualified(title_, kMochaJoint, line.text);
      title_indent_ = line.indent;
      return true;
    }
    record_failure();
    if (listed_ == 0 && match_counted(line.whole, "  {} pending")) return true;
    if (listed_ == 0 && match_counted(line.whole, "  {} failing")) {
      failing_ = figure_before(line.whole, "failing");
      return true;
    }
    if (listed_ >= failing_ || match_counted(line.whole, "  {} passing ({})")) {
      end();
      return false;
    }
    if (const auto entry = match(line.whole, "  {}) {}");
        entry && (*entry)[0] == std::to_string(listed_ + 1)) {
      ++listed_;
      title_ = clipped((*entry)[1]);
      title_indent_ = 5;
      last_line_ = line.number;
    }
    return true;
  }

  void record_failure() {
    if (title_.ends_with(':')) title_.pop_back();
    if (title_.empty()) return;
    const std::string title(without_duration(std::exchange(title_, {})));
    if (is_mocha_stand_in(title)) return runs_.fail_to_load(title);
    // A test that calls done() twice is listed twice, or both passes and fails.
    if (!runs_.report().passing.contains(title) && !runs_.report().failing.contains(title)) ++totals_->failed;
    runs_.fail(title);
  }

  void end() override {
    if (!totals_) return;
    record_failure();
    totals_->stand_ins = minus(failing_, totals_->failed);
    runs_.finish(last_line_, *std::exchange(totals_, std::nullopt));
    failing_ = listed_ = 0;
  }

  Outline outline_{kMochaJoint};
  std::vector<Tick> ticks_;
  std::size_t suite_line_ = 0;
  bool in_printed_object_ = false;

  std::optional<Totals> totals_;  // from "3 passing" to the last failure in the list below it
  std::uint64_t failing_ = 0;
  std::uint64_t listed_ = 0;
  std::string title_;
  std::size_t title_indent_ = 0;
  std::size_t last_line_ = 0;
};

}  // namespace

std::unique_ptr<Reader> make_mocha_reader(RunCollector runs) {
  return std::make_unique<MochaReader>(std::move(runs));
}

}  // namespace bulkhead::runner::readers
