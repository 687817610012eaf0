#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "base/files.h"
#include "base/system.h"
#include "policy/zone.h"

namespace bulkhead::zones {

inline constexpr std::string_view kWorkDir = "/work";
inline constexpr std::string_view kHomeDir = "/home/zone";
// The parent of every Mount::inside.
inline constexpr std::string_view kSupportDir = "/run/bulkhead";
// $HOME for an agent whose commands run apart. Each of the two zones has a folder of its own there.
inline constexpr std::string_view kAgentHome = "/run/agent";

// One of the run's own folders, shown read-only.
struct Mount {
  base::Path host;
  std::string inside;
};

// Something that $HOME has during a step, unless it has its own under that name.
struct HomeLink {
  std::string name;    // relative to $HOME
  std::string target;  // in the zone
  bool copy = false;   // the link leads to a writable copy, which vanishes with the step

  auto fields() { return std::tie(name, target, copy); }
};

// A socket that the runtime binds inside the zone, on every IPv4 address, for someone outside to serve.
struct Port {
  std::uint16_t number = 0;
  bool udp = false;

  // With no number it is left unbound. A socket stays in the network where it was made, so whoever holds it
  // can still open a port in the running zone. These come last, and a runtime that has no use for them gives
  // none.
  bool is_spare() const { return number == 0; }
};

// A zone's only way out. With one, its resolver is 127.0.0.1.
struct Egress {
  std::vector<Port> ports;
  // Gets the sockets, in the order of `ports`, before the command starts.
  std::function<void(std::vector<base::Fd>)> serve;
};

enum class Stream { out, err };

// A private pty in place of the three streams. All that it shows arrives as Stream::out.
struct Terminal {
  int size_fd = -1;     // the operator's terminal, which is only asked for its size
  int resized_fd = -1;  // a signalfd that is readable when that size has changed
  // Gives what the zone gets of each piece of Step::input_fd. It is called with nothing when that ends.
  std::function<std::string(std::string_view)> typed;
  // Asked after each piece of output, and several times a second, for keys to add to the operator's.
  std::function<std::string()> answer;
};

// A second zone, for the shells, git and interpreters that a step's program starts. The two share /work and
// /tmp, where the first can execute nothing. The step's services run in the second, and its limits cover
// both.
struct Apart {
  // Variables for the first zone alone. No command gets their values, under any name or in an argument.
  base::Environment withheld;
  std::string prelude;  // a shell script for the second zone, which ends before the step's program starts
  std::optional<Egress> egress;  // the second zone's; served after the first's
};

// A program that was started in that second zone, as told by the zone's init. Its words are untrusted.
struct CommandEvent {
  std::uint64_t number = 0;  // counts from 1 in each step
  base::Strings argv;        // cut short beyond 32 KiB
  std::string cwd;
  std::chrono::system_clock::time_point started;
  std::optional<int> status;  // nothing while it runs; then the exit status, or 128 plus the signal
  policy::Duration took{};
};

// One command in one fresh zone.
struct Step {
  policy::Zone zone = policy::Zone::exec;
  base::Strings argv;
  base::Environment env;  // on top of the zone's own
  std::string input;      // standard input, which then ends
  base::Path work;        // shown at /work; when empty, a scratch folder is
  std::string cwd;        // relative to /work
  // $HOME starts with this folder's content. Only a set-up step's writes reach it.
  base::Path home;
  base::Strings read_only;  // files and folders, relative to /work; missing ones are passed over
  std::vector<Mount> mounts;
  std::optional<Egress> egress;
  std::optional<policy::Duration> timeout;               // in place of the policy's
  std::function<void(Stream, std::string_view)> output;  // gets each piece as it comes
  int cancel_fd = -1;                                    // the step ends once this is readable
  int input_fd = -1;  // relayed to standard input after `input`; never itself given to the zone
  std::optional<Terminal> terminal;
  bool services = true;        // false for bulkhead's own commands, which need none of the policy's
  bool borrowed_work = false;  // `work` is the operator's own folder, where no setuid file may be left
  std::optional<Apart> apart;
  // Called twice for each command that runs apart: before it starts, and when it has ended or been killed.
  std::function<void(const CommandEvent&)> on_command;
  // Laid over the system's own files and folders. A native zone passes over those that its host lacks.
  std::vector<Mount> covers;
  std::vector<HomeLink> home_links;
  // A second place for `work`, from which `cwd` then counts. See can_show_work_at.
  std::string work_path;
};

enum class Ending { exited, timed_out, cancelled, out_of_memory, out_of_pids, out_of_disk, service_failed };

struct StepResult {
  Ending ending = Ending::exited;
  int status = 0;           // the exit status, or 128 plus the signal; 127 for a missing program
  std::string explanation;  // unless it simply exited: what ended it, and the flag that changes that
  std::uint64_t network_attempts = 0;  // packets that found no route
};

// One layer of isolation, as it really is on this host.
struct Layer {
  std::string name;
  bool enforced = false;
  std::string detail;  // how it is enforced, or why not and the remedy
  bool by_cgroup = false;
};

class Runtime {
 public:
  virtual ~Runtime() = default;

  // Returns once every process of the zone is dead. Throws policy::Halt if the zone can't be had.
  virtual StepResult run(const Step& step) = 0;
  virtual std::vector<Layer> layers() const = 0;
  // Who must own a step's `work` and `home` on the host, where that is not the caller.
  virtual std::optional<base::Owner> owner() const = 0;
};

struct RuntimeOptions {
  policy::ZonePolicy policy;
  // Programs that steps will call, such as the agent, wherever the operator's PATH finds them.
  base::Strings programs;
  // Folders that no mount may expose: the source repository, bulkhead's state.
  std::vector<base::Path> hidden;
  // Variables that hold a key or a secret. `--env` may pass on neither them nor their values.
  base::Strings secret_variables;
  // Only one step will run, so no zone is made ahead of time.
  bool one_step = false;
  // When given, no toolchain is shown from outside these real paths.
  std::optional<base::Strings> toolchain_folders;
  // The steps' work_path. The folders of PATH that lie there stay on it.
  std::string work_path;
  // Real paths that belong with it, such as its git directory. Shown read-only, but for what is `hidden`.
  base::Strings around_work;
};

// Prepares all that a run's zones share. Throws policy::Halt, with the remedy, when the host can't isolate
// or a mount would expose credentials.
std::unique_ptr<Runtime> make_runtime(const RuntimeOptions& options);

}  // namespace bulkhead::zones
