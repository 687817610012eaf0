#pragma once

#include <chrono>
#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "runner/record/journal.h"

// What agents did: the commands that they ran, and the tools that their models called. Actions are records of
// the journal, so no zone can reach them and the receipt pins them.
namespace bulkhead::runner {

struct Action {
  enum class Source { command, tool_call };
  Source source = Source::command;
  int iteration = 0;
  std::uint64_t step = 0;  // how many `step_started` records precede it
  std::string time;
  std::string kind;     // "command", or that of records::ToolCalled
  std::string subject;  // the command line, pattern or URL
  base::Strings paths;  // that a tool call names
  bool cut = false;     // its arguments were too long to keep whole

  // Of a command. It has no status while it runs, or if it lasted until its zone ended.
  base::Strings argv;
  std::string cwd;
  std::optional<int> status;
  std::uint64_t duration_ms = 0;

  // Of a tool call.
  std::string tool;
  std::string call_id;
  std::string model;
  base::Json arguments = base::Json::object();

  // One short line that is safe for a terminal, such as "$ npm test" or "Edit src/a.js".
  std::string line(std::size_t longest = 240) const;
  // Agent programs run git dozens of times for themselves. What a model asks for comes by way of a shell.
  bool is_housekeeping() const;
};

// The action that an event begins, if it begins one. Its `step` is 0.
std::optional<Action> action_in(const Event& event);

// The fold of a journal into its actions, oldest first.
struct Actions {
  std::vector<Action> all;
  std::vector<records::ActionsOmitted> omitted;
  std::uint64_t steps = 0;
  std::map<std::uint64_t, std::size_t> running;  // where in `all` the latest step's open commands are

  void take(const Event& event);
};

// From the journal in a run's folder or an export, up to its first fault.
Actions read_actions(const base::Path& folder);

// Stores actions, masked and bounded. Any thread may call it, provided that nothing else writes to the
// journal between begin_step() and end_step(). It throws when the journal can't be written.
class ActionLog {
 public:
  using LineTaker = std::function<void(const std::string&)>;

  // `show` gets each action's line once it is stored.
  explicit ActionLog(Journal& journal, LineTaker show = {}) : journal_(journal), show_(std::move(show)) {}

  void begin_step(int iteration);
  // Call it before the command runs. Returns the number for command_ended().
  std::uint64_t command_started(const base::Strings& argv, const std::string& cwd);
  // `status` is the exit status, or 128 plus the signal.
  void command_ended(std::uint64_t action, int status);
  // `arguments` is JSON text or, for a tool that takes free text, that text.
  void tool_called(const std::string& tool, const std::string& call_id, const std::string& model,
                   std::string_view arguments);
  void end_step();

 private:
  // Commands and tool calls each have one, so that a flood of either hides none of the other.
  struct Share {
    std::uint64_t bytes = 0;
    std::uint64_t omitted = 0;
    std::deque<records::Record> last;  // held back until the step ends
  };

  struct Running {
    std::chrono::steady_clock::time_point since;
    bool held = false;
  };

  bool is_spent(const Share& share) const { return share.bytes >= share_bytes_; }
  void store(Share& share, records::Record record);
  void write(records::Record record);

  std::mutex mutex_;
  Journal& journal_;
  LineTaker show_;
  int iteration_ = 0;
  std::uint64_t count_ = 0;
  std::uint64_t share_bytes_ = 0;
  Share commands_;
  Share tool_calls_;
  std::map<std::uint64_t, Running> running_;
};

}  // namespace bulkhead::runner
