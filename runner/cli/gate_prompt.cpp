#include "runner/cli/gate_prompt.h"

#include <termios.h>

#include <array>
#include <cstdio>

#include "base/interrupts.h"
#include "base/text.h"
#include "base/user.h"

namespace bulkhead::runner {
namespace {

enum class Typed { yes, no, later, other };

// The end of the input is "later".
Typed prompt_for_answer(const std::string& prompt) {
  std::fputs(base::printable(prompt).c_str(), stderr);
  base::AnyReadable input;
  input.add(STDIN_FILENO);
  input.add(base::interrupt_fd());
  base::readable(input.get(), -1);
  base::throw_if_interrupted();
  std::array<char, 256> line{};
  if (::read(STDIN_FILENO, line.data(), line.size() - 1) <= 0) return Typed::later;
  const std::string word = base::to_lower(base::trim(line.data()));
  if (word == "y" || word == "yes") return Typed::yes;
  if (word == "n" || word == "no") return Typed::no;
  return word == "l" || word == "later" ? Typed::later : Typed::other;
}

}  // namespace

std::optional<GateAnswer> ask_at_terminal(const std::string& question) {
  if (::isatty(STDERR_FILENO) == 0 || ::tcgetpgrp(STDIN_FILENO) != ::getpgrp()) return std::nullopt;
  for (;;) {
    // What was typed while the run went on is no answer to a question that had not been seen.
    discard_typed_input();
    const Typed typed = prompt_for_answer(question + " [y]es, [n]o, [l]ater: ");
    if (typed == Typed::later) return std::nullopt;
    if (typed != Typed::other)
      return GateAnswer{.approved = typed == Typed::yes, .reviewer = base::user_name()};
  }
}

bool terminal_gives_lines() {
  termios modes{};
  return ::tcgetpgrp(STDIN_FILENO) == ::getpgrp() && ::tcgetattr(STDIN_FILENO, &modes) == 0 &&
         (modes.c_lflag & ICANON) != 0;
}

std::optional<std::string> typed_line() {
  if (!base::readable(STDIN_FILENO)) return std::nullopt;
  std::array<char, 256> line{};
  const ssize_t size = ::read(STDIN_FILENO, line.data(), line.size());
  // Ctrl-D hands over a line with no end, which answers nothing.
  return size > 0 && line.at(size - 1) == '\n' ? std::string(line.data(), size) : "";
}

void discard_typed_input() {
  ::tcflush(STDIN_FILENO, TCIFLUSH);
}

bool agreed_at_terminal(const std::string& question) {
  return ::isatty(STDIN_FILENO) == 1 && ::isatty(STDERR_FILENO) == 1 &&
         prompt_for_answer(question + " [y/N] ") == Typed::yes;
}

}  // namespace bulkhead::runner
