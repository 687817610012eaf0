#include "zones/native/launcher/services.h"

#include <fcntl.h>

#include <algorithm>
#include <chrono>

#include "base/files.h"
#include "zones/kernel/process_table.h"
#include "zones/native/launcher/mounts.h"
#include "zones/native/launcher/network.h"

namespace bulkhead::zones {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

constexpr auto kSampleInterval = 20ms;
// A server listens before it has finished starting, so it must also come to rest. This is longer than the
// pauses of a start script that polls, such as pg_ctl.
constexpr auto kRestWhenListening = 300ms;
constexpr auto kRestWhenSilent = 3s;
// Some servers never rest.
constexpr auto kLongestAfterListening = 10s;
constexpr auto kLongestStart = 120s;
constexpr off_t kShownLogBytes = 2000;

// Watches the zone from the moment before a service starts.
class Readiness {
 public:
  // `returned`: the service's own command has exited with 0.
  bool ready(bool returned) {
    const auto now = Clock::now();
    const auto table = list_processes(proc_.get());
    if (busy(table)) busy_at_ = now;
    if (count_listeners() <= listeners_) {
      silent_at_ = now;
      const bool left_nothing_running = table.size() <= processes_;
      return returned && (left_nothing_running || now - busy_at_ >= kRestWhenSilent);
    }
    const auto listening_for = now - silent_at_;
    const auto resting_for = std::min(listening_for, now - busy_at_);
    return resting_for >= kRestWhenListening || listening_for >= kLongestAfterListening;
  }

 private:
  bool busy(const std::vector<ProcessInfo>& table) {
    std::uint64_t activity = 0;  // changes when a process starts, ends or uses the CPU
    for (const auto& process : table) activity += process.pid + process.cpu_ticks;
    const bool running = std::ranges::any_of(table, [](const auto& process) { return process.running; });
    return std::exchange(activity_, activity) != activity || running;
  }

  base::Fd proc_ = base::open_file("/proc", O_PATH);
  std::size_t listeners_ = count_listeners();
  std::size_t processes_ = list_processes(proc_.get()).size();
  std::uint64_t activity_ = 0;
  Clock::time_point busy_at_ = Clock::now();
  Clock::time_point silent_at_ = Clock::now();
};

std::string end_of_log(int log) {
  ::lseek(log, std::max<off_t>(status_of(log).st_size - kShownLogBytes, 0), SEEK_SET);
  std::string text(kShownLogBytes, '\0');
  text.resize(std::max<ssize_t>(::read(log, text.data(), text.size()), 0));
  return text.empty() ? "" : "; its output ends:\n" + std::string(base::trim(text));
}

}  // namespace

std::optional<std::string> start_service(const std::string& command, Processes& processes) {
  const base::Fd nothing = base::open_file("/dev/null", O_RDONLY);
  const base::Fd log = base::open_file("/run/services.log", O_RDWR | O_CREAT | O_APPEND);
  const auto failure = [&](const std::string& what) {
    return "the service `" + command.substr(0, 200) + "` " + what + end_of_log(log.get());
  };

  Readiness readiness;
  const auto deadline = Clock::now() + kLongestStart;
  const pid_t shell = processes.start({"sh", "-c", command}, {nothing.get(), log.get(), log.get()});
  while (processes.wait(kSampleInterval) && Clock::now() < deadline) {
    const auto status = processes.status(shell);
    if (status.value_or(0) != 0) return failure("exited with status " + std::to_string(*status));
    if (readiness.ready(status.has_value())) return std::nullopt;
  }
  return failure("did not become ready: a --service must listen on a socket, or go into the background");
}

}  // namespace bulkhead::zones
