#pragma once

#include "tests/support/end_to_end.h"

namespace bulkhead::test {

inline const std::string kDoneWhenGreen = "done when \"" + kCheck + "\" passes";
inline const std::string kActs = "each cycle: act, then observe";

inline std::string indented(const base::Strings& lines, const std::string& indent) {
  return indent + base::join(lines, "\n" + indent) + "\n";
}

inline std::string loop_text(const base::Strings& lines) {
  return "loop \"fix\":\n" + indented(joined({"goal: add up", "allow edits automatically"}, lines), "  ");
}

class LoopFlow : public EndToEnd {
 protected:
  Outcome run_file(const std::string& text, const std::string& agent, const base::Strings& flags = {}) {
    base::write_file(temp.path() / "a.loop", text);
    return bulkhead(joined({"run", "--json", temp.path() / "a.loop", "--exec", agent}, flags));
  }

  // Answers the gate, and goes on.
  Outcome answer(const std::string& verb, const base::Strings& flags = {}) {
    const Outcome given = bulkhead(joined({verb}, flags));
    EXPECT_EQ(given.status, 0) << given;
    return bulkhead({"resume", "--json"});
  }

  static std::string question(const Outcome& outcome) {
    return halted(outcome, 11, "human_required")["message"];
  }

  std::string result_log(const base::Json& run, const std::string& format) {
    return git({"--git-dir", base::Path(run["run_dir"].get<std::string>()) / "git", "log",
                "--format=" + format,
                run["base_commit"].get<std::string>() + ".." + run["commit"].get<std::string>()});
  }
};

}  // namespace bulkhead::test
