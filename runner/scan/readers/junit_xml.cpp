#include <pugixml.hpp>

#include "runner/scan/readers/readers.h"

namespace bulkhead::runner::readers {
namespace {

// pugixml parses and walks without recursion, and expands no entities of a document's own.
class TestCaseWalker : public pugi::xml_tree_walker {
 public:
  explicit TestCaseWalker(RunCollector& runs) : runs_(runs) {}

  bool for_each(pugi::xml_node& node) override {
    if (std::string_view(node.name()) != "testcase" || node.child("skipped")) return true;
    const bool passed = !node.child("failure") && !node.child("error");
    runs_.record(qualified(node.attribute("classname").value(), ".", node.attribute("name").value()), passed);
    if (!passed) ++runs_.report().failed;
    // An error may be a file that did not load, or a teardown.
    if (node.child("error")) {
      runs_.report().count = TestCount::at_least;
    } else {
      ++runs_.report().ran;
    }
    return true;
  }

 private:
  RunCollector& runs_;
};

}  // namespace

TestRuns read_junit_xml(Lines lines) {
  RunCollector runs;
  const char* start = nullptr;
  std::string_view closing;
  for (std::size_t at = 0; at < lines.size(); ++at) {
    // Files that lack a final newline share a line when they are printed one after another.
    for (std::string_view rest = lines[at];;) {
      if (start == nullptr) {
        const auto opening = rest.find("<testsuite");
        if (opening == std::string_view::npos) break;
        rest.remove_prefix(opening);
        start = rest.data();
        closing = rest.starts_with("<testsuites") ? "</testsuites>" : "</testsuite>";
        runs.cover(at);
      }
      const auto end = rest.find(closing);
      if (end == std::string_view::npos) break;
      rest.remove_prefix(end + closing.size());
      pugi::xml_document document;
      if (document.load_buffer(start, rest.data() - start, pugi::parse_default, pugi::encoding_utf8)) {
        TestCaseWalker walker(runs);
        document.traverse(walker);
        runs.finish(at);
      }
      runs.break_off();
      start = nullptr;
    }
  }
  return runs.take();
}

}  // namespace bulkhead::runner::readers
