#pragma once

#include "tests/support/end_to_end.h"

namespace bulkhead::test {

// A suite of three tests, each of which passes when its file exists. It prints TAP.
inline const std::string kSuite =
    "echo 1..3; s=0; for t in a b c; do if [ -e $t ]; then echo ok - $t; else echo not ok - $t; s=1; fi; "
    "done; exit $s";
inline const std::string kCoin = "[ $(($(od -An -N1 -tu1 /dev/urandom) % 2)) = 0 ]";

// An agent that runs the nth command in its nth iteration, and keeps its prompts.
inline std::string in_turn(const base::Strings& commands) {
  std::string script = "cat >prompt$BULKHEAD_ITERATION; case $BULKHEAD_ITERATION in ";
  for (std::size_t at = 0; at < commands.size(); ++at)
    script += std::to_string(at + 1) + ") " + commands[at] + ";; ";
  return script + "esac";
}

class CheckLoop : public EndToEnd {
 protected:
  // A loop with these further blocks in its loop.yml.
  Outcome loop_with(const std::string& blocks, const std::string& agent, const std::string& check = kCheck,
                    const base::Strings& flags = {}) const {
    write({{"loop.yml", "version: 1\n" + blocks + "\n"}});
    return loop(agent, check, joined({"loop.yml"}, flags));
  }

  std::string advice() const { return bulkhead({"explain-halt", "--json"}).json()["advice"]; }
};

// The run must wait for a person, for a reason of that kind. Returns the item.
inline base::Json held_for(const Outcome& outcome, const std::string& id) {
  const base::Json run = halted(outcome, 11, "human_required");
  for (const base::Json& item : run["review"]) {
    if (item["id"] == id) return item;
  }
  throw std::runtime_error("no " + id + " in " + run["review"].dump());
}

inline std::string message_of(const base::Json& run) {
  return run["errors"].at(0);
}

}  // namespace bulkhead::test
