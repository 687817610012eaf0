#include "runner/checks/integrity.h"

#include <map>

#include <fmt/format.h>

#include "policy/path_guard.h"
#include "runner/checks/verdict.h"
#include "runner/scan/source_text.h"

namespace bulkhead::runner {
namespace {

policy::BlockedPaths protected_paths(const base::Strings& entries) {
  static const std::map<std::string, base::Strings> kinds{
      {"runner.config",
       {"pytest.ini", "tox.ini", "noxfile.py", "conftest.py", "jest.config.*", "vitest.config.*", ".mocharc*",
        "karma.conf.*", "phpunit.xml*", ".rspec", "nextest.toml", "CTestConfig.cmake", "CTestCustom.cmake"}},
      {"coverage.config",
       {".coveragerc", ".nycrc*", ".c8rc*", "*codecov.y*ml", "gcovr.cfg", "*tarpaulin.toml"}},
      {"ci.yaml",
       {"ci.yml", "/.github/workflows/", "/.gitlab-ci.yml", "/.circleci/", "/.ci/", "Jenkinsfile"}},
      {"test-deps.lockfile",
       {"*.lock", "package-lock.json", "npm-shrinkwrap.json", "pnpm-lock.yaml", "bun.lockb", "go.sum",
        "*requirements*test*.txt", "*test*requirements*.txt", "requirements*dev*.txt"}}};
  policy::BlockedPaths paths{.blocked = entries};
  for (const auto& entry : entries) {
    if (const auto kind = kinds.find(entry); kind != kinds.end()) {
      paths.blocked.insert(paths.blocked.end(), kind->second.begin(), kind->second.end());
    }
  }
  return paths;
}

void guard_protected_files(const std::vector<clone::Change>& changes,
                           const policy::IntegritySettings& integrity) {
  const policy::BlockedPaths paths = protected_paths(integrity.protected_files);
  Identities touched;
  for (const auto& change : changes) {
    if (paths.blocks(change.path)) touched.insert(change.path);
  }
  if (touched.empty()) return;
  throw policy::Halt(integrity.reason, "protected files differ from the baseline: " + some_of(touched));
}

// Totals are compared, so that tests may move from one file to another.
void guard_assertions(clone::Repository& repository, const std::string& commit,
                      const std::vector<clone::Change>& changes, policy::HaltReason reason) {
  std::size_t before = 0;
  std::size_t after = 0;
  Identities thinner;
  for (const auto& change : changes) {
    // Rust keeps its unit tests in the source.
    if (!is_test_file(change.path) && !change.path.ends_with(".rs")) continue;
    const auto count_at = [&](const std::string& version) {
      return count_assertions(change.path, repository.read(version, change.path, kSourceLimit).value_or(""));
    };
    const std::size_t had = count_at(repository.base_commit());
    const std::size_t has = count_at(commit);
    if (has < had) thinner.insert(change.path);
    before += had;
    after += has;
  }
  if (after >= before) return;
  throw policy::Halt(reason, fmt::format("the changed tests have {} assertions where they had {}; see {}",
                                         after, before, some_of(thinner)));
}

}  // namespace

void guard_commit(clone::Repository& repository, const std::string& commit,
                  const policy::IntegritySettings& integrity) {
  if (integrity.protected_files.empty() && !integrity.assertions) return;
  const auto changes = repository.changes(repository.base_commit(), commit);
  guard_protected_files(changes, integrity);
  if (integrity.assertions) guard_assertions(repository, commit, changes, integrity.reason);
}

}  // namespace bulkhead::runner
