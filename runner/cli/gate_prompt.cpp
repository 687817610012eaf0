#include "runner/cli/gate_prompt.h"

#include <termios.h>

#include <array>
#include <cstdio>

#include "base/interrupts.h"
#include "base/text.h"
#include "base/user.h"

namespace bulkhead::runner {

std::optional<GateAnswer> ask_at_terminal(const std::string& question) {
  if (::isatty(STDERR_FILENO) == 0 || ::tcgetpgrp(STDIN_FILENO) != ::getpgrp()) return std::nullopt;
  base::AnyReadable input;
  input.add(STDIN_FILENO);
  input.add(base::interrupt_fd());
  for (;;) {
    // What was typed before the question was seen is no answer to it.
    ::tcflush(STDIN_FILENO, TCIFLUSH);
    std::fputs((base::printable(question) + " [y]es, [n]o, [l]ater: ").c_str(), stderr);
    base::readable(input.get(), -1);
    base::throw_if_interrupted();
    std::array<char, 256> line{};
    if (::read(STDIN_FILENO, line.data(), line.size() - 1) <= 0) return std::nullopt;
    const std::string word = base::to_lower(base::trim(line.data()));
    if (word == "l" || word == "later") return std::nullopt;
    const bool yes = word == "y" || word == "yes";
    if (yes || word == "n" || word == "no") return GateAnswer{.approved = yes, .reviewer = base::user_name()};
  }
}

}  // namespace bulkhead::runner
