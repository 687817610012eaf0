// `probe-check` and `build-context`: trying a check or a prompt without starting a run.

#include <unistd.h>

#include <algorithm>

#include <fmt/format.h>

#include "base/interrupts.h"
#include "runner/checks/check.h"
#include "runner/cli/check_flags.h"
#include "runner/cli/commands.h"
#include "runner/cli/flag_values.h"
#include "runner/context/prompt.h"

namespace bulkhead::runner {
namespace {

std::string read_failure(const std::string& file) {
  if (file == "-") return base::read_all(STDIN_FILENO, base::kFileLimit, "standard input");
  if (!exists(base::Path(file)) || is_directory(base::Path(file))) {
    throw policy::UsageError("--failure: there is no file " + file + "; name one, or - for standard input");
  }
  return base::read_file(file);
}

// Uncommitted work is the last diff.
base::Strings uncommitted_paths(const Trial& trial, clone::Repository& repository) {
  if (!trial.source) return {};
  if (trial.source->commit.empty()) return repository.files(repository.base_commit());
  base::Strings paths;
  for (auto& change : repository.changes(trial.source->commit, repository.base_commit()))
    paths.push_back(std::move(change.path));
  return paths;
}

}  // namespace

int probe_check_command(Invocation& call) {
  CheckFlags flags(call);
  flags.add_probe_flags();
  call.examples(
      "  bulkhead probe-check --check \"npm test\" --setup \"npm ci\" --setup-allow npm --runs 30\n"
      "  bulkhead probe-check --check pytest --max-flake-rate 0.01 --perturb all\n");
  call.parse();
  examine_check(call, flags.trial());
  return 0;
}

int build_context_command(Invocation& call) {
  CheckFlags flags(call);
  policy::ContextSettings& context = flags.settings.context;
  std::string failure_file;
  std::size_t tiers = context.tiers.size();
  call.group("Context");
  call.option("--failure", "FILE", failure_file,
              "A check's output, or - for standard input; without it, --check is run");
  call.option("--prompt", "TEXT", flags.settings.loop.prompt, "The goal");
  call.option(
      "--max-tokens", "N", [&](const auto& text) { context.max_tokens = tokens_value(text); },
      "The ceiling (16000)");
  call.option(
      "--tiers", "N", [&](const auto& text) { tiers = static_cast<std::size_t>(count_value(text, 1, 3)); },
      "1: files in the failure and the diff; 2: and what they import; 3: and their neighbours (3)");
  call.list("--include", "PATH", context.include, "Show this file first");
  call.option("--builder", "CMD", context.builder,
              "Prints the context in place of the search, in the exec zone");
  const auto set_overflow = [&](const std::string& text) {
    if (std::ranges::count(policy::kOverflowChoices, text) == 0) {
      throw policy::UsageError("say one of " + base::join(policy::kOverflowChoices, ", "));
    }
    context.overflow = text;
  };
  call.option("--on-overflow", base::join(policy::kOverflowChoices, "|"), set_overflow,
              "What to do about a file that does not fit");
  call.examples("  npm test 2>&1 | bulkhead build-context --failure - --max-tokens 8000\n");
  call.parse();

  std::optional<Verdict> last;
  if (!failure_file.empty()) {
    last = Verdict{.outcome = {.out = read_failure(failure_file)}};
    last->tests = read_test_report(last->outcome.out);
  }
  const Trial trial = flags.trial();
  base::catch_interrupts();
  run_trial(trial, [&](Engine& engine) {
    const policy::CheckSettings& check = engine.settings().check;
    if (!last && !check.command.empty())
      last = Check(engine, check.command, check.success_status).run(engine.work(), "check");
    const Page page = PromptWriter(engine).write(
        {.check_command = check.command,
         .last =
             last ? std::optional<LastCheck>({last->green, last->outcome, last->failing()}) : std::nullopt,
         .changed = uncommitted_paths(trial, engine.repository()),
         .tiers = tiers});
    call.result() = {{"context", page.text()},
                     {"tokens", page.tokens()},
                     {"max_tokens", context.max_tokens},
                     {"manifest", page.manifest()}};
    call.print(base::printable(page.text()));
    tell(fmt::format("About {} tokens, of at most {}.", page.tokens(), context.max_tokens));
  });
  return 0;
}

}  // namespace bulkhead::runner
