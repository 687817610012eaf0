#pragma once

#include <string>

#include "tests/support/end_to_end.h"

namespace bulkhead::test {

class LoopSpecRun : public EndToEnd {
 protected:
  // The text's keys, in a loop that has `n`, `got` and `log` in its state. Unless the text says otherwise, it
  // ends after one iteration.
  std::string spec(const std::string& text) const {
    const base::Path path = temp.path() / "spec.yaml";
    std::string whole =
        "loopspec: '0.1'\nid: trial\npattern: react\n"
        "state: {vars: {n: {type: int, init: 0}, got: {type: json, init: null}, log: {type: list, init: "
        "[]}}}\n" +
        text + "\n";
    if (text.find("terminate:") == std::string::npos)
      whole += "terminate: {signal: oracle, until: iteration >= 1}\n";
    base::write_file(path, whole);
    return path;
  }

  Outcome run(const std::string& text, const base::Strings& flags = {}) const {
    return bulkhead(joined({"run", "--json", "--run-id", "r", spec(text)}, flags));
  }
  Outcome resume(const base::Strings& flags = {}) const {
    return bulkhead(joined({"resume", "--json", "r"}, flags));
  }
  Outcome approve_and_resume() const {
    EXPECT_EQ(bulkhead({"approve", "r"}).status, 0);
    return resume();
  }
};

}  // namespace bulkhead::test
