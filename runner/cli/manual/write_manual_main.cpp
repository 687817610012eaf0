// The build runs `write_manual TEMPLATES OUTPUT`, two folders, for the man page and the completions.

#include <cstdio>
#include <exception>
#include <map>
#include <string>

#include "base/files.h"
#include "base/helper_program.h"
#include "runner/cli/manual/completions.h"
#include "runner/cli/manual/man_page.h"

namespace bulkhead::runner::manual {
namespace {

void write_manual(const base::Path& templates, const base::Path& output) {
  const auto fill = [&](const char* name, const std::map<std::string, std::string>& parts) {
    std::string text = base::read_file(templates / name);
    for (const auto& [mark, part] : parts) text.replace(text.find(mark), mark.size(), part);
    base::write_file_atomically(output / name, text, 0644);
  };
  const auto commands = describe_commands();
  create_directories(output);
  fill("bulkhead.1", {{"@VERSION@", std::string(base::version())},
                      {"@COMMON_FLAGS@\n", man_common_flags()},
                      {"@COMMANDS@\n", man_commands(commands)},
                      {"@EXIT_STATUSES@\n", man_exit_statuses()}});
  fill("bulkhead.bash", {{"  : @COMMANDS@\n", bash_commands(commands)}});
  fill("bulkhead.zsh", {{"  : @COMMANDS@\n", zsh_commands(commands)}});
  fill("bulkhead.fish", {{"\n# @COMMANDS@\n", fish_commands(commands)}});
}

}  // namespace
}  // namespace bulkhead::runner::manual

int main(int argc, char** argv) {
  if (argc != 3) {
    std::fputs("Usage: write_manual TEMPLATES OUTPUT\n", stderr);
    return 2;
  }
  try {
    bulkhead::runner::manual::write_manual(argv[1], argv[2]);
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "write_manual: %s\n", error.what());
    return 1;
  }
}
