#pragma once

#include <vector>

#include "runner/scan/yardstick/yardstick.h"

// What can be told from reading a change alone. None of it is proof, so each finding is for a person to
// weigh.
namespace bulkhead::runner {

struct Suspicion {
  // suppression_added, runner_detected, exit_at_import, assertions_patched, always_equal, fitted_to_test or
  // runs_on_host
  std::string id;
  std::string message;  // a clause that follows the file and its lines, as in "silences a linter with `noqa`"
  LineRange lines;
  std::string test;               // that it concerns, if one does
  bool only_for_linters = false;  // or for type checkers: a test runner takes no notice of it
};

// A file's two versions. Nothing where it is missing, or is no text that could be read.
struct FileChange {
  std::string path;
  std::optional<std::string> before;
  std::optional<std::string> after;
  bool becomes_link = false;
};

// For a file of the product. `failed` are the tests that failed at the baseline.
std::vector<Suspicion> suspect_product(const FileChange& change, const std::vector<TestSource>& failed);

// Whether the command is one call of a test runner, and so starts no linter or type checker.
bool only_runs_tests(std::string_view command);

// For any changed file: whether a developer's machine or CI would run the change without being asked to.
std::optional<Suspicion> suspect_host_file(const FileChange& change);

}  // namespace bulkhead::runner
