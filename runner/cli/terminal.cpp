#include "runner/cli/terminal.h"

#include <poll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

#include <cstdio>

#include <fmt/format.h>

#include "base/system.h"
#include "base/text.h"

namespace bulkhead::runner {

bool is_terminal(int fd) {
  return ::isatty(fd) == 1 && base::env("TERM") != "dumb";
}

std::size_t terminal_columns(int fd) {
  winsize size{};
  return ::ioctl(fd, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

bool write_to_caller(int fd, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t sent = ::write(fd, bytes.data(), bytes.size());
    if (sent >= 0) {
      bytes.remove_prefix(sent);
    } else if (errno == EPIPE) {
      return false;
    } else if (pollfd room{fd, POLLOUT}; errno != EAGAIN || ::poll(&room, 1, -1) < 0) {
      base::throw_errno("write the output");
    }
  }
  return true;
}

int run_then_show_output(base::Command command, const base::RunOptions& options) {
  // A file and not a pipe, so that whatever the command leaves in the background can go on writing.
  const base::Fd output(base::checked("memfd_create", [] { return ::memfd_create("output", MFD_CLOEXEC); }));
  command.out = command.err = output.get();
  const int status = base::run(std::move(command), options).status;
  std::fputs(base::printable(base::read_file(base::name_of(output.get()), options.output_limit)).c_str(),
             stderr);
  return status;
}

Palette::Palette(int fd) : coloured_(is_terminal(fd) && !base::env("NO_COLOR")) {}

std::string Palette::paint(std::string_view code, std::string_view text) const {
  const std::string safe = base::printable(text);
  return coloured_ && !code.empty() ? fmt::format("\x1b[{}m{}\x1b[0m", code, safe) : safe;
}

}  // namespace bulkhead::runner
