#include "runner/scan/readers/readers.h"

namespace bulkhead::runner::readers {
namespace {

// RSpec joins a class and "#method" without a space, and other descriptions with one. The documentation
// format does not show which it did, so that space is dropped everywhere.
std::string rspec_identity(std::string_view description) {
  std::string identity;
  for (const char c : clipped(description)) {
    if ((c == '#' || c == '.' || c == ':') && identity.ends_with(' ')) identity.pop_back();
    identity += c;
  }
  return identity;
}

class RspecReader final : public Reader {
 public:
  using Reader::Reader;

  void read(const Line& line) override {
    if (totals_ && read_after_totals(line)) return;
    if (match_counted(line.whole, "{} example{}, {} failure{}") &&
        line.previous.starts_with("Finished in ")) {
      read_totals(line);
    } else if (const auto file = match(line.whole, "An error occurred while loading {}.")) {
      runs_.note_file((*file)[0]);
      runs_.fail_to_load((*file)[0]);
      begin_details(line);
    } else if (const auto hook = match(line.whole, "An error occurred in {} hook.")) {
      runs_.fail_to_load(std::string((*hook)[0]) + " hook");
      begin_details(line);
    } else if (line.whole == "Failures:" || line.whole.starts_with("Pending: (Failures listed here")) {
      begin_details(line);
    } else if (!in_details_) {
      read_documentation(line);
    }
  }

 private:
  struct Example {
    std::string description;
    std::size_t line;
    std::size_t group_line;  // of its outermost group
  };

  void begin_details(const Line& line) {
    if (!in_details_) details_line_ = line.number;
    in_details_ = true;
  }

  // Nothing marks a line of this format as an example, except that the next one is not indented below it.
  void read_documentation(const Line& line) {
    if (line.indent == 0) {
      // A blank line precedes each outermost group, and not what an example prints.
      if (!line.after_blank) return;
      group_line_ = line.number;
    } else if (!group_line_ || line.indent % 2 == 1 || line.indent > last_indent_ + 2) {
      return;
    }
    if (last_was_kept_ && line.indent > last_indent_) examples_.pop_back();
    last_indent_ = line.indent;
    last_was_kept_ = false;
    if (line.indent > 0 && !contains(line.text, " (FAILED - ") && !contains(line.text, " (PENDING: ")) {
      std::string description = outline_.path_to(line.indent, line.text);
      last_was_kept_ = runs_.afford(Ration::guesses, description);
      if (last_was_kept_) examples_.push_back({std::move(description), line.number, *group_line_});
    }
    outline_.enter(line.indent, line.text);
    runs_.mark(line.number, LineRole::heading);
  }

  // "5 examples, 1 failure, 2 pending, 1 error occurred outside of examples"
  void read_totals(const Line& line) {
    const auto failed = figure_before(line.whole, "failure");
    totals_ = {minus(figure_before(line.whole, "example"), figure_before(line.whole, "pending") + failed),
               failed, figure_before(line.whole, "error")};
    // Any indented line may have been taken for an example. Only when the numbers agree was none.
    if (examples_.size() == totals_->passed) {
      for (const auto& example : examples_) {
        runs_.cover(example.group_line);
        runs_.pass(rspec_identity(example.description), example.line);
      }
    }
    if (in_details_) runs_.cover(details_line_);
    last_line_ = line.number;
    examples_.clear();
    group_line_.reset();
    in_details_ = last_was_kept_ = false;
  }

  // False when the line is no longer this run's.
  bool read_after_totals(const Line& line) {
    if (line.whole == "Failed examples:") return true;
    const auto failure = match(line.whole, "rspec {} # {}");
    if (!failure) {
      end();
      return false;
    }
    // "./a_spec.rb:5" or "'./a_spec.rb[1:2]'"
    const std::string_view place = (*failure)[0].substr((*failure)[0].starts_with('\'') ? 1 : 0);
    const std::string_view file = place.substr(0, place.find_first_of(":["));
    runs_.note_file(file);
    // An example without a description takes one from its matcher. This one failed before it reached it.
    if ((*failure)[1].ends_with(' ') || contains((*failure)[1], "example at ./")) {
      runs_.fail_to_load(file);
    } else {
      runs_.fail(rspec_identity((*failure)[1]));
    }
    last_line_ = line.number;
    return true;
  }

  void end() override {
    if (totals_) runs_.finish(last_line_, *std::exchange(totals_, std::nullopt));
  }

  Outline outline_{" "};
  std::vector<Example> examples_;  // that seem to have passed
  std::optional<std::size_t> group_line_;
  std::size_t last_indent_ = 0;
  bool last_was_kept_ = false;

  bool in_details_ = false;
  std::size_t details_line_ = 0;
  std::optional<Totals> totals_;  // while the list of failures below them is read
  std::size_t last_line_ = 0;
};

}  // namespace

std::unique_ptr<Reader> make_rspec_reader(RunCollector runs) {
  return std::make_unique<RspecReader>(std::move(runs));
}

}  // namespace bulkhead::runner::readers
