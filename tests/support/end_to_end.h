#pragma once

#include <functional>
#include <map>
#include <ostream>
#include <string>
#include <vector>

#include <gmock/gmock.h>

#include "base/json.h"
#include "base/subprocess.h"
#include "base/system.h"

namespace bulkhead::test {

// The sample repository has one bug. Its check prints TAP for two tests, of which "adds" fails.
inline const std::string kCheck = "sh tests/calc_test.sh";
inline const std::string kFix = "sed -i 's/$1 - $2/$1 + $2/' calc.sh";

using Files = std::map<std::string, std::string>;

// The path of the bulkhead under test.
std::string bulkhead_program();

struct Outcome {
  int status = 0;
  std::string out;
  std::string err;

  // Throws unless standard output is exactly one JSON value.
  base::Json json() const;
};
std::ostream& operator<<(std::ostream& stream, const Outcome& outcome);

// The program, in the background. It is killed when this goes.
class Started {
 public:
  explicit Started(base::Command command);

  pid_t pid() const { return child_.pid(); }
  void signal(int number) const { child_.signal(number); }
  bool has_ended() const { return base::readable(child_.pidfd(), 0); }
  // Throws if it is still running after a minute.
  Outcome wait();

 private:
  base::Fd out_;
  base::Fd err_;
  base::Child child_;
};

// Gives each test a home, a state folder and the sample repository, and runs the real program there.
class EndToEnd : public testing::Test {
 protected:
  EndToEnd();

  Started start(const base::Strings& arguments) const;
  Outcome bulkhead(const base::Strings& arguments) const { return start(arguments).wait(); }
  // `run --json --exec AGENT --check CHECK FLAGS...`
  Outcome loop(const std::string& agent, const std::string& check = kCheck,
               const base::Strings& flags = {}) const;

  // In `repo`. Returns what git printed, and throws when it fails.
  std::string git(const base::Strings& arguments) const;
  void write(const Files& files) const;
  void commit(const Files& files) const;
  // A file of a run's result, by way of `promote --force`.
  std::string result_file(const base::Json& run, const std::string& name);
  // The files beneath the state folder and the home that hold the text.
  base::Strings stored(const std::string& text) const;

  base::TempDir temp;
  base::Path home = temp.path() / "home";
  base::Path state = temp.path() / "state";
  base::Path repo = temp.path() / "repo";
  base::Path cwd = repo;
  base::Environment env;

 private:
  int branches_ = 0;
};

// Both return the --json object. Another outcome throws, which fails the test and shows the output.
base::Json halted(const Outcome& outcome, int status, const std::string& reason);
base::Json succeeded(const Outcome& outcome);

std::vector<base::Json> json_lines(const base::Path& file);
// The records of a run's proxy.jsonl whose decision is "allow", or "deny".
std::vector<base::Json> proxy_log(const base::Json& run, const std::string& decision);
// Every regular file beneath the folder, by relative path.
Files files_beneath(const base::Path& folder);

base::Strings joined(base::Strings first, const base::Strings& second);
// Polls for up to 20 seconds.
bool eventually(const std::function<bool()>& condition);
// An argument for `sleep` that is long and that no other process on this host has.
std::string unique_seconds();
// How many processes have exactly this command line.
int count_processes(const base::Strings& argv);
// The children of `parent` whose program has this name.
std::vector<pid_t> children_named(pid_t parent, const std::string& name);

}  // namespace bulkhead::test
