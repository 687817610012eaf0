#include "runner/session/steering_socket.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include <csignal>

#include "base/channel.h"
#include "base/interrupts.h"
#include "base/json.h"
#include "policy/halt.h"
#include "runner/record/field.h"
#include "runner/record/status.h"

namespace bulkhead::runner {
namespace {

constexpr const char* kSteeringSocket = "steer.sock";
// The two ends may be of different releases.
constexpr int kSteeringVersion = 1;
constexpr std::size_t kMostSteeringBytes = 1 << 20;
// A caller that has been stopped must not keep the run from ending.
constexpr timeval kCallersPatience{.tv_sec = 5, .tv_usec = 0};
constexpr int kSteeringAnswerMs = 120'000;
constexpr int kSteeringRetryMs = 20;
constexpr int kSteeringTries = 250;

base::Fd local_socket() {
  return base::Fd(
      base::checked("create a socket", [] { return ::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0); }));
}

// By way of the descriptor, since the folder's own path may be too long for an address.
sockaddr_un socket_address_in(const base::Fd& folder) {
  sockaddr_un address{.sun_family = AF_UNIX, .sun_path = {}};
  (base::name_of(folder.get()) + "/" + kSteeringSocket).copy(address.sun_path, sizeof address.sun_path - 1);
  return address;
}

[[noreturn]] void refuse_steering(const RunDir& run, const std::string& why) {
  throw policy::Halt(policy::HaltReason::workspace_invalid, "run " + run.id() + " " + why);
}

// A run counts as live a moment before it listens, and for a moment after.
base::Channel call_driver_of(const RunDir& run) {
  const base::Fd folder = base::open_file(run.path, O_PATH | O_DIRECTORY);
  const sockaddr_un address = socket_address_in(folder);
  for (int tries = 0; tries < kSteeringTries; ++tries) {
    base::Fd socket = local_socket();
    if (::connect(socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0)
      return base::Channel(std::move(socket));
    if (const RunStatus status = status_of(run); !status.live()) {
      refuse_steering(run,
                      "is not running (" + std::string(status.word()) + "); " +
                          (status.can_resume() ? "`resume` takes the same flags"
                                               : "`run --from " + run.id() + "` starts from its result"));
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(kSteeringRetryMs));
  }
  refuse_steering(run, "does not listen for `steer`; `stop` it, and `resume` with the same flags");
}

base::Json steering_reply(const std::function<SteeringResult()>& work) {
  try {
    const SteeringResult result = work();
    return {{"changed", result.changed}, {"remarks", result.remarks}};
  } catch (const policy::UsageError& error) {
    return {{"error", error.what()}};
  } catch (const policy::Halt& halt) {
    return {{"error", halt.what()}, {"halt_reason", policy::name(halt.reason())}};
  } catch (const base::Interrupted& signal) {
    // It was meant for the thread that drives the run.
    ::kill(::getpid(), signal.signal());
    return {{"error", "the run is being stopped"}, {"halt_reason", "workspace_invalid"}};
  } catch (const std::exception& error) {
    return {{"error", error.what()}, {"halt_reason", "internal_error"}};
  }
}

}  // namespace

SteeringResult send_steering(const RunDir& run, const SteeringRequest& request) {
  const base::Channel driver = call_driver_of(run);
  driver.send(
      base::to_text({{"v", kSteeringVersion}, {"flags", request.flags.to_json()}, {"note", request.note}}));
  if (!base::readable(driver.fd(), kSteeringAnswerMs))
    refuse_steering(run, "gives no answer, and may yet take the change; `report` shows whether it has");
  const auto message = driver.receive(kMostSteeringBytes);
  if (!message) refuse_steering(run, "ended before it answered; `resume` takes the same flags");

  const base::Json members = base::parse_json(message->bytes).value_or(nullptr);
  const Field reply(members);
  if (reply["changed"].present()) return {reply["changed"].flag(), reply["remarks"].texts()};
  if (const auto reason = policy::parse_halt_reason(reply["halt_reason"].text()))
    throw policy::Halt(*reason, reply["error"].text());
  throw policy::UsageError(reply["error"].text());
}

SteeringSocket::SteeringSocket(const RunDir& run, Handler handle)
    : folder_(base::open_file(run.path, O_PATH | O_DIRECTORY)),
      listener_(local_socket()),
      handle_(std::move(handle)) {
  // A crash leaves one behind.
  ::unlinkat(folder_.get(), kSteeringSocket, 0);
  const sockaddr_un address = socket_address_in(folder_);
  base::checked("make a socket in the run's folder", [&] {
    return ::bind(listener_.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address);
  });
  base::checked("make a socket private", [&] { return ::fchmodat(folder_.get(), kSteeringSocket, 0600, 0); });
  base::checked("listen", [&] { return ::listen(listener_.get(), SOMAXCONN); });
  thread_ = std::thread([this] { serve(); });
}

SteeringSocket::~SteeringSocket() {
  ::unlinkat(folder_.get(), kSteeringSocket, 0);
  std::ignore = ::write(closing_.write.get(), "", 1);
  thread_.join();
}

void SteeringSocket::serve() const {
  while (!base::readable(closing_.read.get())) {
    try {
      base::AnyReadable either;
      either.add(listener_.get());
      either.add(closing_.read.get());
      base::readable(either.get(), -1);
      if (!base::readable(listener_.get())) continue;
      answer(base::Fd(base::checked(
          "accept", [&] { return ::accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC); })));
    } catch (const std::exception&) {
      // The caller has left, or descriptors have run out for now.
      std::this_thread::sleep_for(std::chrono::milliseconds(kSteeringRetryMs));
    }
  }
}

void SteeringSocket::answer(base::Fd connection) const {
  ucred caller{};
  socklen_t size = sizeof caller;
  base::checked("identify a caller",
                [&] { return ::getsockopt(connection.get(), SOL_SOCKET, SO_PEERCRED, &caller, &size); });
  for (const int direction : {SO_RCVTIMEO, SO_SNDTIMEO})
    ::setsockopt(connection.get(), SOL_SOCKET, direction, &kCallersPatience, sizeof kCallersPatience);
  const base::Channel channel(std::move(connection));
  const auto message = channel.receive(kMostSteeringBytes);
  if (!message) return;

  channel.send(base::to_text(steering_reply([&] {
    // The folder's mode does not hold root back, and its owner may have loosened it.
    if (caller.uid != ::geteuid())
      throw policy::Halt(policy::HaltReason::workspace_invalid,
                         "only the user who drives a run can steer it");
    const base::Json request = base::parse_json(message->bytes).value_or(nullptr);
    if (Field(request)["v"].json() != kSteeringVersion)
      throw policy::UsageError("another release of bulkhead drives this run; steer it with that one");
    return handle_({GivenSettings::from_json(request.at("flags")), request.at("note")},
                   caller.pid == ::getpid());
  })));
}

}  // namespace bulkhead::runner
