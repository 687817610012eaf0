#include "credentials/keeper/operator_command.h"

#include <poll.h>

#include <algorithm>
#include <cstdio>

#include <fmt/format.h>

#include "credentials/redactor.h"

namespace bulkhead::credentials {
namespace {

constexpr std::chrono::seconds kCommandTimeout{120};
constexpr std::size_t kLongestExcerpt = 300;

}  // namespace

base::Completed run_operator_command(const std::string& command, const base::Environment& env) {
  return base::run({.argv = {"/bin/sh", "-c", command}, .env = env},
                   {.timeout = kCommandTimeout, .output_limit = 1 << 20});
}

std::string command_failure(const char* flag, const base::Completed& done, const std::string& secret) {
  if (done.timed_out) return fmt::format("{} did not finish in {} s", flag, kCommandTimeout.count());
  if (done.status == 0) return "";
  std::string said(base::trim(done.err));
  for (const std::string_view line : base::lines(secret)) said = redact(said, std::string(base::trim(line)));
  said = base::printable(said.substr(said.size() - std::min(said.size(), kLongestExcerpt)));
  return fmt::format("{} exited {}{}{}", flag, done.status, said.empty() ? "" : ": ", said);
}

void warn(const std::string& message) {
  // The run's receipt waits for this process, so an unread standard error must not hold it up.
  constexpr int kPatienceMs = 1000;
  if (pollfd room{STDERR_FILENO, POLLOUT}; ::poll(&room, 1, kPatienceMs) <= 0) return;
  std::fputs(("bulkhead: " + base::printable(message) + "\n").c_str(), stderr);
}

}  // namespace bulkhead::credentials
