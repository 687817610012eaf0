#pragma once

#include <string>
#include <string_view>

#include "base/subprocess.h"

namespace bulkhead::runner {

// Whether `fd` is a terminal that can move its cursor.
bool is_terminal(int fd);
std::size_t terminal_columns(int fd);

// Writes to a stream that the caller supplied, waiting if it is a non-blocking one. False if its reader has
// gone, as in `bulkhead list | head -1`.
bool write_to_caller(int fd, std::string_view bytes);

// Runs an operator's command, and then shows what it printed on standard error. Given that stream itself, the
// command would die of SIGPIPE if the reader had gone. Returns the exit status.
int run_then_show_output(base::Command command, const base::RunOptions& options);

// Makes text safe for a terminal, and colours it if `fd` is one and NO_COLOR is unset.
class Palette {
 public:
  explicit Palette(int fd);

  std::string plain(std::string_view text) const { return paint("", text); }
  std::string good(std::string_view text) const { return paint("32", text); }
  std::string bad(std::string_view text) const { return paint("31", text); }
  std::string notable(std::string_view text) const { return paint("33", text); }
  std::string bold(std::string_view text) const { return paint("1", text); }
  std::string dim(std::string_view text) const { return paint("2", text); }

 private:
  std::string paint(std::string_view code, std::string_view text) const;

  bool coloured_;
};

}  // namespace bulkhead::runner
