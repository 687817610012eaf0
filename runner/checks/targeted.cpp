#include "runner/checks/targeted.h"

#include <algorithm>

namespace bulkhead::runner {
namespace {

// The kernel takes 128 KiB in one argument or variable. With more than this, no check would be quicker.
constexpr std::size_t kLongestPathList = 32 << 10;
constexpr int kCommandNotExecutable = 126;

// Jest's `--findRelatedTests` and Vitest's `related` are nothing without paths after them.
bool ends_wanting_paths(std::string_view command) {
  const auto words = base::split(command, ' ');
  for (auto word = words.rbegin(); word != words.rend(); ++word) {
    if (*word == "--findRelatedTests" || *word == "related") return true;
    if (!word->empty() && !word->starts_with('-')) break;
  }
  return false;
}

base::Strings changed_files(Engine& engine, const std::string& commit) {
  clone::Repository& repository = engine.repository();
  base::Strings present = repository.files(commit);
  std::ranges::sort(present);
  base::Strings paths;
  for (const clone::Change& change : repository.changes(repository.base_commit(), commit)) {
    if (!std::ranges::binary_search(present, change.path)) continue;
    const std::string path =
        ("/" / base::Path(change.path)).lexically_relative("/" / base::Path(engine.subdir()));
    // The agent names its files, and one must not pass for an option.
    paths.push_back(path.starts_with('-') ? "./" + path : path);
  }
  return base::shell_command(paths).size() > kLongestPathList ? base::Strings() : paths;
}

}  // namespace

Check targeted_check(Engine& engine, const policy::CheckSettings& settings, const std::string& commit) {
  std::string command(base::trim(settings.targeted_command));
  if (ends_wanting_paths(command)) command += " \"$@\"";
  return {engine, command, settings.success_status, changed_files(engine, commit)};
}

bool may_be_broken(const Verdict& targeted, const Verdict& baseline) {
  if (targeted.outcome.role == "setup" || targeted.failing() != nullptr) return false;
  const int status = targeted.outcome.status;
  return baseline.tests || baseline.listed_failures || status == kCommandNotFound ||
         status == kCommandNotExecutable;
}

}  // namespace bulkhead::runner
