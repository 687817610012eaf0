#include "runner/session/crew.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/prctl.h>

#include <csignal>
#include <list>

#include "base/interrupts.h"
#include "base/subprocess.h"
#include "runner/record/controller.h"
#include "runner/session/halting.h"

namespace bulkhead::runner {
namespace {

constexpr int kCrewTickMillis = 200;
constexpr std::size_t kLongestOrders = 256 << 20;

struct Hand {
  RunDir run;
  base::Child process;
};

// A process and no thread, since a run's lock, its signals and its helpers' lives all belong to one.
base::Child start_member(const CrewMember& member) {
  // Not on the command line, where anyone could read the values of variables.
  const base::Fd orders(base::checked("memfd_create", [] { return ::memfd_create("orders", MFD_CLOEXEC); }));
  base::write_all(orders.get(), base::to_text({{"parent", ::getpid()},
                                               {"run_id", member.run.id()},
                                               {"settings", policy::settings_to_json(member.settings)},
                                               {"note", member.note},
                                               {"brief", member.brief}}));
  base::checked("rewind", [&] { return ::lseek(orders.get(), 0, SEEK_SET); });
  base::Environment env = base::own_environment();
  env["BULKHEAD_STATE_DIR"] = state_dir();
  return base::Child({.argv = {"/proc/self/exe", std::string(kCrewCommand)},
                      .env = std::move(env),
                      .in = orders.get(),
                      .err = STDERR_FILENO});
}

// One that was killed, or was stopped before it could listen, still gets its receipt.
RunStatus see_off(Hand& hand) {
  const int status = hand.process.wait();
  if (status_of(hand.run).phase == Phase::crashed) {
    const bool stopped = status == 128 + SIGTERM || status == 128 + SIGKILL;
    record_halt_of_crashed_run(
        hand.run, stopped ? Conclusion{policy::HaltReason::interrupted, "interrupted by a signal"}
                          : Conclusion{policy::HaltReason::internal_error,
                                       "its process ended with status " + std::to_string(status)});
  }
  return status_of(hand.run);
}

}  // namespace

void share_budget(const RunDir& keeper, const RunDir& member) {
  if (!exists(symlink_status(keeper.shared_spend()))) base::write_file_atomically(keeper.shared_spend(), "");
  if (!is_symlink(member.shared_spend()))
    create_symlink(relative(keeper.shared_spend(), member.path), member.shared_spend());
}

void await_leftover(const RunDir& run) {
  end_controller(run, SIGTERM, std::chrono::minutes(1));
}

std::optional<base::Interrupted> drive_crew(const std::vector<CrewMember>& members, const CrewWatch& watch) {
  std::list<Hand> hands;
  base::AnyReadable news;
  for (const CrewMember& member : members)
    news.add(hands.emplace_back(Hand{member.run, start_member(member)}).process.pidfd());
  news.add(base::interrupt_fd());
  std::optional<base::Interrupted> signal;
  for (bool stopping = false; !hands.empty();) {
    base::readable(news.get(), kCrewTickMillis);
    try {
      base::throw_if_interrupted();
    } catch (const base::Interrupted& taken) {
      signal = taken;
    }
    bool enough = signal.has_value();
    hands.remove_if([&](Hand& hand) {
      if (!base::readable(hand.process.pidfd())) return false;
      enough = watch.ends_the_rest(see_off(hand)) || enough;
      return true;
    });
    if (enough && !std::exchange(stopping, true)) {
      for (const Hand& hand : hands) hand.process.signal(SIGTERM);
    }
    if (watch.while_waiting) watch.while_waiting();
  }
  return signal;
}

CrewMember receive_orders() {
  const auto given = ::isatty(STDIN_FILENO) == 1
                         ? std::nullopt
                         : base::parse_json(base::read_all(STDIN_FILENO, kLongestOrders, "the orders"));
  if (!given || !given->contains("parent"))
    throw policy::UsageError("that command is bulkhead's own; use `bulkhead resume`");
  const base::Json& orders = *given;
  base::checked("prctl", [] { return ::prctl(PR_SET_PDEATHSIG, SIGTERM); });
  // It may have died before that took hold.
  if (orders.at("parent") != ::getppid()) throw base::Interrupted(SIGTERM);
  return {run_dir_for(orders.at("run_id")), policy::settings_from_json(orders.at("settings")),
          orders.at("note"), orders.at("brief")};
}

}  // namespace bulkhead::runner
