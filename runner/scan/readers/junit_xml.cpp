#include <algorithm>
#include <pugixml.hpp>

#include "runner/scan/readers/readers.h"

namespace bulkhead::runner::readers {
namespace {

// A report is often one line of many megabytes, so it is read a tag at a time.
class JUnitXmlReader final : public Reader {
 public:
  using Reader::Reader;

  void read(const Line& line) override {
    line_ = line.number;
    if (!tag_.empty()) scan(" ");
    scan(line.whole);
  }

  void read_more(std::string_view part) override { scan(part); }

 private:
  static constexpr std::size_t kTagLimit = 8192;
  static constexpr std::string_view kCdata = "<![CDATA[";
  static constexpr std::string_view kComment = "<!--";

  enum class Outcome { passed, failed, error };

  void scan(std::string_view text) {
    while (!text.empty()) {
      if (tag_.empty()) {
        const auto start = text.find(depth_ == 0 ? "<testsuite" : "<");
        if (start == std::string_view::npos) return;
        text.remove_prefix(start);
      }
      scan_character(text.front());
      text.remove_prefix(1);
    }
  }

  void scan_character(char c) {
    const bool verbatim = tag_.starts_with(kCdata) || tag_.starts_with(kComment);
    // No tag can hold this character, so what came before it was not one.
    if (c == '<' && !verbatim) {
      tag_.clear();
      quote_ = 0;
    }
    // Of a long tag, only the start and the last characters matter.
    if (tag_.size() == kTagLimit) tag_.erase(kTagLimit - 4, 1);
    tag_ += c;
    if (verbatim) {
      if (tag_.ends_with(tag_.starts_with(kCdata) ? "]]>" : "-->")) tag_.clear();
    } else if (quote_ != 0) {
      if (c == quote_) quote_ = 0;
    } else if (c == '"' || c == '\'') {
      quote_ = c;
    } else if (c == '>') {
      read_tag();
      tag_.clear();
    }
  }

  void read_tag() {
    const std::string_view name = std::string_view(tag_).substr(1, tag_.find_first_of(" \t/>", 2) - 1);
    if (name == "?xml") {
      runs_.break_off();
      depth_ = errors_ = 0;
    } else if (name.starts_with('/')) {
      close_element(name.substr(1));
    } else if (depth_ > 0 || name == "testsuite" || name == "testsuites") {
      open_element(name);
      if (tag_.ends_with("/>")) close_element(name);
    }
  }

  void open_element(std::string_view name) {
    if (depth_++ == 0) runs_.cover(line_);
    if (name == "testcase") read_test_case();
    if (name == "failure") outcome_ = std::max(outcome_, Outcome::failed);
    if (name == "error") outcome_ = Outcome::error;
    if (name == "skipped") skipped_ = true;
  }

  void close_element(std::string_view name) {
    if (depth_ == 0) return;
    if (name == "testcase") record_test_case();
    if (--depth_ > 0) return;
    if (name.starts_with("testsuite")) {
      Totals totals = runs_.tally();
      totals.failed -= errors_;
      totals.stand_ins += errors_;
      runs_.finish(line_, totals);
    }
    runs_.break_off();
    errors_ = 0;
  }

  // pugixml expands no entities of a document's own.
  void read_test_case() {
    const std::string element = tag_.ends_with("/>") ? tag_ : tag_ + "</testcase>";
    pugi::xml_document document;
    document.load_buffer(element.data(), element.size(), pugi::parse_default, pugi::encoding_utf8);
    // An entity can spell a control character that the line itself did not have.
    const auto attribute = [&](const char* name) {
      return base::printable(document.first_child().attribute(name).value());
    };
    const std::string scope = attribute("classname");
    identity_ = qualified(scope, ".", attribute("name"));
    has_class_ = !scope.empty();
    outcome_ = Outcome::passed;
    skipped_ = false;
    runs_.note_file(attribute("file"));
  }

  void record_test_case() {
    if (skipped_) return;
    if (outcome_ == Outcome::passed) return runs_.pass(identity_, line_);
    // pytest gives a file that did not load no class.
    if (outcome_ == Outcome::error && !has_class_) return runs_.fail_to_load(identity_);
    runs_.fail(identity_);
    // An error may be a teardown, which has an entry beside its test's own.
    if (outcome_ == Outcome::error) ++errors_;
  }

  std::string tag_;  // being read
  char quote_ = 0;
  std::size_t depth_ = 0;
  std::size_t line_ = 0;
  std::uint64_t errors_ = 0;

  std::string identity_;
  Outcome outcome_ = Outcome::passed;
  bool has_class_ = false;
  bool skipped_ = false;
};

}  // namespace

std::unique_ptr<Reader> make_junit_xml_reader(RunCollector runs) {
  return std::make_unique<JUnitXmlReader>(std::move(runs));
}

}  // namespace bulkhead::runner::readers
