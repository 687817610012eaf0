#include "runner/egress/proxy_process.h"

#include <sys/mman.h>

#include <csignal>
#include <system_error>

#include "base/helper_program.h"
#include "policy/halt.h"

namespace bulkhead::runner {
namespace {

constexpr int kPromptAnswerMs = 20;
constexpr int kOrderlyStopMs = 30'000;

base::Fd file_in_memory(std::string_view content) {
  base::Fd file(base::checked("memfd_create", [] { return ::memfd_create("roots", MFD_CLOEXEC); }));
  base::write_all(file.get(), content);
  base::checked("lseek", [&] { return ::lseek(file.get(), 0, SEEK_SET); });
  return file;
}

}  // namespace

ProxyProcess::ProxyProcess(const proxy::Config& config, const std::string& roots, int login_channel) {
  auto [ours, theirs] = base::Channel::pair();
  base::Pipe errors = base::make_pipe();
  child_ = base::Child({.argv = {base::helper_program("bulkhead-proxy")},
                        .cwd = "/",
                        .err = errors.write.get(),
                        .extra = {theirs.fd()}});
  theirs.close();
  channel_ = std::move(ours);
  last_words_ = std::move(errors.read);
  const base::Fd roots_file = file_in_memory(roots);
  std::vector<int> loans{roots_file.get()};
  if (login_channel >= 0) loans.push_back(login_channel);
  channel_.send(proxy::encode(config), loans);
}

const proxy::Ready& ProxyProcess::ready() {
  const std::scoped_lock lock(mutex_);
  await_ready();
  return *ready_;
}

void ProxyProcess::serve_zone(proxy::Order order, const proxy::StepStart& start,
                              std::span<const int> sockets) {
  const std::scoped_lock lock(mutex_);
  send(order, proxy::encode(start), sockets);
}

void ProxyProcess::add_port(proxy::Order order, int socket) {
  const std::scoped_lock lock(mutex_);
  send(proxy::Order::listen, std::string(1, static_cast<char>(order)), std::array{socket});
}

void ProxyProcess::amend(const proxy::Config& config, const std::string& roots) {
  const std::scoped_lock lock(mutex_);
  std::vector<base::Fd> files;
  if (!roots.empty()) files.push_back(file_in_memory(roots));
  send(proxy::Order::amend, proxy::encode(config),
       files.empty() ? std::vector<int>() : std::vector{files[0].get()});
  receive_reports();
}

proxy::Report ProxyProcess::end_step() {
  const std::scoped_lock lock(mutex_);
  send(proxy::Order::end);
  receive_reports();
  return report_;
}

base::Channel ProxyProcess::watch_tool_calls() {
  const std::scoped_lock lock(mutex_);
  auto [ours, theirs] = base::Channel::pair();
  send(proxy::Order::watch, "", std::array{theirs.fd()});
  return std::move(ours);
}

proxy::Report ProxyProcess::latest_report() {
  const std::scoped_lock lock(mutex_);
  if (channel_.fd() < 0) return report_;
  try {
    await_ready();
    // An answer that came too late for the last call is stale by now.
    if (base::readable(channel_.fd())) receive_reports();
    if (reports_due_ == 0) send(proxy::Order::report);
    if (base::readable(channel_.fd(), kPromptAnswerMs)) receive_reports();
  } catch (const policy::Halt&) {
    return report_;
  }
  return report_;
}

bool ProxyProcess::stop() {
  const std::scoped_lock lock(mutex_);
  try {
    send(proxy::Order::end);
    if (base::readable(channel_.fd(), kOrderlyStopMs)) receive_reports();
  } catch (const policy::Halt&) {
    // Its exit status says the same.
    channel_.close();
  }
  channel_.close();
  if (!base::readable(child_.pidfd(), kOrderlyStopMs)) child_.signal(SIGKILL);
  return child_.wait() == 0;
}

void ProxyProcess::await_ready() {
  if (ready_) return;
  ready_ = proxy::decode_ready(receive());
  receive_reports();
}

void ProxyProcess::send(proxy::Order order, const std::string& content, std::span<const int> fds) {
  if (order == proxy::Order::report || order == proxy::Order::amend || order == proxy::Order::end)
    ++reports_due_;
  try {
    channel_.send(static_cast<char>(order) + content, fds);
  } catch (const std::system_error& error) {
    // When the proxy is gone, the next answer that is missed says why.
    if (error.code() != std::errc::broken_pipe && error.code() != std::errc::connection_reset) throw;
  }
}

std::string ProxyProcess::receive() {
  if (stop_reason_.empty()) {
    if (auto message = channel_.receive(proxy::kMaxMessageBytes)) return std::move(message->bytes);
    stop_reason_ =
        base::printable(base::read_all(last_words_.get(), proxy::kMaxMessageBytes, "the proxy's error"));
    if (stop_reason_.empty()) stop_reason_ = "it was killed";
  }
  throw policy::Halt(policy::HaltReason::internal_error,
                     "the proxy stopped, and with it all traffic: " + stop_reason_);
}

void ProxyProcess::receive_reports() {
  await_ready();
  for (; reports_due_ > 0; --reports_due_) report_ = proxy::decode_report(receive());
}

}  // namespace bulkhead::runner
