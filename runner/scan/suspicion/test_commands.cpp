#include <algorithm>
#include <array>

#include "runner/scan/suspicion/suspicion.h"

namespace bulkhead::runner {

bool only_runs_tests(std::string_view command) {
  constexpr auto kRunners = std::to_array<std::string_view>(
      {"pytest", "unittest", "go test", "cargo test", "node --test", "mocha", "rspec", "phpunit"});
  // These join commands, or name a runner's plug-in that lints.
  constexpr auto kSignsOfMore = std::to_array<std::string_view>(
      {";", "&", "|", "\n", "`", "$(", "lint", "mypy", "flake", "ruff", "pyright", "clippy", "warnings"});
  if (std::ranges::any_of(kSignsOfMore,
                          [&](auto sign) { return command.find(sign) != std::string_view::npos; }))
    return false;

  command = base::trim(command);
  const auto first_word = [&] { return command.substr(0, command.find(' ')); };
  const auto drop_word = [&] { command = base::trim(command.substr(first_word().size())); };
  while (first_word().find('=') != std::string_view::npos) drop_word();
  if (first_word().starts_with("python")) {
    for (drop_word(); command.starts_with('-') && first_word() != "-m";) drop_word();
    if (first_word() != "-m") return false;
    drop_word();
  }
  const std::string rest = std::string(command) + " ";
  return std::ranges::any_of(kRunners,
                             [&](auto runner) { return rest.starts_with(std::string(runner) + " "); });
}

}  // namespace bulkhead::runner
