#include "zones/relay.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/signalfd.h>

#include <array>

namespace bulkhead::zones {
namespace {

enum Slot { kOut, kErr, kIn, kSource, kResized, kSlots };

using Chunk = std::array<char, 65536>;

base::Fd without_blocking(base::Fd fd) {
  base::checked("fcntl", [&] { return ::fcntl(fd.get(), F_SETFL, O_NONBLOCK); });
  return fd;
}

bool try_again(ssize_t result) {
  return result < 0 && (errno == EAGAIN || errno == EINTR);
}

}  // namespace

std::vector<base::Fd> Relay::open_pipes(std::optional<base::Owner> owner) {
  std::vector<base::Fd> theirs;
  for (base::Fd* ours : {&in_, &out_, &err_}) {
    base::Pipe pipe = base::make_pipe();
    if (owner)
      base::checked("chown a pipe", [&] { return ::fchown(pipe.read.get(), owner->uid, owner->gid); });
    const bool inward = ours == &in_;
    *ours = without_blocking(std::move(inward ? pipe.write : pipe.read));
    theirs.push_back(std::move(inward ? pipe.read : pipe.write));
  }
  feed_input();
  return theirs;
}

void Relay::adopt_terminal(base::Fd master) {
  out_ = without_blocking(std::move(master));
  in_.reset(base::checked("dup", [&] { return ::fcntl(out_.get(), F_DUPFD_CLOEXEC, 0); }));
  copy_terminal_size();
}

std::vector<pollfd> Relay::watched() const {
  std::vector<pollfd> all(kSlots);
  all[kOut] = {out_.get(), POLLIN};
  all[kErr] = {err_.get(), POLLIN};
  all[kIn] = {pending_.empty() ? -1 : in_.get(), POLLOUT};
  all[kSource] = {pending_.empty() && in_ ? source_ : -1, POLLIN};
  all[kResized] = {step_.terminal ? step_.terminal->resized_fd : -1, POLLIN};
  return all;
}

void Relay::service(const std::vector<pollfd>& polled) {
  if (polled[kOut].revents != 0) pass_output(out_, Stream::out);
  if (step_.terminal && step_.terminal->answer) pending_ += step_.terminal->answer();
  if (polled[kErr].revents != 0) pass_output(err_, Stream::err);
  if (polled[kSource].revents != 0) take_input();
  if (polled[kSource].revents != 0 || polled[kIn].revents != 0) feed_input();
  if (signalfd_siginfo signal{};
      polled[kResized].revents != 0 && ::read(polled[kResized].fd, &signal, sizeof signal) > 0) {
    copy_terminal_size();
  }
}

void Relay::drain() {
  while (out_ && pass_output(out_, Stream::out)) {
  }
  while (err_ && pass_output(err_, Stream::err)) {
  }
}

// False when there is nothing more for now.
bool Relay::pass_output(base::Fd& from, Stream stream) const {
  Chunk chunk;
  const ssize_t size = ::read(from.get(), chunk.data(), chunk.size());
  if (size > 0 && step_.output) step_.output(stream, {chunk.data(), static_cast<std::size_t>(size)});
  if (size <= 0 && !try_again(size)) from.reset();
  return size > 0;
}

void Relay::take_input() {
  Chunk chunk;
  const ssize_t size = ::read(source_, chunk.data(), chunk.size());
  if (try_again(size)) return;
  const std::string_view piece(chunk.data(), size > 0 ? size : 0);
  pending_ += step_.terminal && step_.terminal->typed ? step_.terminal->typed(piece) : std::string(piece);
  if (piece.empty()) source_ = -1;
}

void Relay::feed_input() {
  const ssize_t sent = pending_.empty() ? 0 : ::write(in_.get(), pending_.data(), pending_.size());
  if (sent > 0) pending_.erase(0, sent);
  const bool unwanted = sent < 0 && !try_again(sent);
  if (unwanted || (pending_.empty() && source_ < 0)) in_.reset();
}

void Relay::copy_terminal_size() const {
  if (winsize size{}; ::ioctl(step_.terminal->size_fd, TIOCGWINSZ, &size) == 0)
    ::ioctl(out_.get(), TIOCSWINSZ, &size);
}

}  // namespace bulkhead::zones
