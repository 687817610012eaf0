#include "runner/cli/terminal.h"

#include <sys/ioctl.h>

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

Palette::Palette(int fd) : coloured_(is_terminal(fd) && !base::env("NO_COLOR")) {}

std::string Palette::paint(std::string_view code, std::string_view text) const {
  const std::string safe = base::printable(text);
  return coloured_ && !code.empty() ? fmt::format("\x1b[{}m{}\x1b[0m", code, safe) : safe;
}

}  // namespace bulkhead::runner
