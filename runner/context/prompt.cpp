#include "runner/context/prompt.h"

#include <fmt/format.h>

namespace bulkhead::runner {
namespace {

constexpr std::size_t kFailureBytes = 16 << 10;
constexpr std::size_t kRelevantFiles = 20;

// A fence longer than any run of backticks within, so that the text can't close it.
std::string fenced(std::string_view text) {
  std::size_t longest = 2;
  std::size_t run = 0;
  for (const char c : text) longest = std::max(longest, run = c == '`' ? run + 1 : 0);
  return fmt::format("{0}\n{1}\n{0}\n", std::string(longest + 1, '`'), base::trim(text));
}

// The files of the tree that the output names.
base::Strings files_named_in(std::string_view output, Engine& engine) {
  constexpr std::string_view kSeparators = " \t\n\"'`()[]<>:,;=";
  const std::string here = engine.subdir().empty() ? "" : engine.subdir() + "/";
  const std::string work = std::string(zones::kWorkDir) + "/";
  Identities tried;
  base::Strings files;
  while (!output.empty() && files.size() < kRelevantFiles) {
    std::string_view word = output.substr(0, output.find_first_of(kSeparators));
    output.remove_prefix(std::min(word.size() + 1, output.size()));
    if (word.find('.') == std::string_view::npos) continue;
    const auto top = word.find(work);
    const std::string path =
        base::Path(top == std::string_view::npos ? here + std::string(word) : word.substr(top + work.size()))
            .lexically_normal();
    if (tried.insert(path).second && engine.repository().read(engine.work().commit(), path, 1 << 20)) {
      files.push_back(work + path);
    }
  }
  return files;
}

}  // namespace

std::string iteration_prompt(Engine& engine, const Verdict& last, const std::string& setback) {
  const policy::RunSettings& settings = engine.settings();
  std::string prompt = fmt::format(
      "{}\n\n## How the work is judged\n\nThis is iteration {} of at most {}. When you finish, this check "
      "runs "
      "with no network, and must exit 0:\n\n{}",
      settings.loop.prompt.empty() ? "Make the check pass." : settings.loop.prompt, engine.iteration(),
      settings.loop.max_iterations, fenced(settings.check.command));
  if (const auto& paths = settings.paths; !paths.blocked.empty()) {
    prompt +=
        "\nChanging or adding any of these ends the run as a failure: " + base::join(paths.blocked, " ") +
        "\n";
    if (!paths.unblocked.empty()) prompt += "These are excepted: " + base::join(paths.unblocked, " ") + "\n";
    if (!paths.allow_new.empty()) prompt += "These may be added: " + base::join(paths.allow_new, " ") + "\n";
  }
  if (!setback.empty()) prompt += "\n## Your last attempt was undone\n\n" + setback + "\n";
  if (last.green) return prompt + "\nThe check passes at present.\n";

  Capture ends(kFailureBytes);
  ends.feed(last.outcome.transcript());
  const std::string failure = base::printable(ends.text());
  prompt += fmt::format("\n## The last failure\n\nThe {} exited {} and printed:\n\n{}", last.outcome.role,
                        last.outcome.status, fenced(failure));
  if (last.listed_failures && !last.listed_failures->empty()) {
    prompt += "\nFailing: " + some_of(*last.listed_failures) + "\n";
  }
  if (const auto files = files_named_in(failure, engine); !files.empty()) {
    prompt += "\n## Relevant files\n\n- " + base::join(files, "\n- ") + "\n";
  }
  return prompt;
}

}  // namespace bulkhead::runner
