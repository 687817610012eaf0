#pragma once

#include <memory>
#include <vector>

#include "runner/scan/yardstick/snapshot.h"

// The yardstick is whatever measures the product: tests, fixtures, helpers, and the settings of runners and
// linters. This tells it from the product, file by file and, where one file holds both, part by part.
namespace bulkhead::runner {

enum class FileRole {
  product,   // or anything else that is not below; it may still have inline tests
  test,      // or a fixture, a snapshot, a mock or a helper
  settings,  // of a runner or a linter, a script that the check runs, or a file that would shadow one of
             // those
  build,     // says both how the product is built and which tests run, as a Makefile does
};

// What a path holds in an experiment.
struct Version {
  enum class Source { baseline, result, text };
  Source source = Source::result;  // a path that is not in that commit is removed
  std::string text;
};

struct ChangedFile {
  std::string path;
  FileRole role = FileRole::product;
  // The result's product with the baseline's yardstick. It is the result's own version unless the yardstick
  // changed here.
  Version old_yardstick;
  // The baseline's product with the result's yardstick. A product file that is new stays, since a build file
  // may name it.
  Version old_product;
  // Whether all that changed of the yardstick here is more tests, which can weaken none of the old ones.
  bool only_adds_tests = false;
  LineRange lines;  // of the yardstick's change, in the result

  bool changes_yardstick() const { return old_yardstick.source != Version::Source::result; }
};

// Where a test is written.
struct TestSource {
  std::string name;  // as the runner reports it; for a runner that names none, the file's path
  std::string path;
  LineRange lines;
  std::string text;
};

class Yardstick {
 public:
  // `changed` are the paths at which the two differ. Reads only what it needs.
  Yardstick(Snapshot baseline, Snapshot result, CheckFacts check, base::Strings changed);
  ~Yardstick();

  // One for each changed path, in their order.
  const std::vector<ChangedFile>& changes() const;
  // In the baseline. Nothing if it can't be found.
  std::optional<TestSource> find_test(const std::string& name) const;
  // The baseline's files that hold tests which the check runs, as far as that can be told; the likeliest
  // first.
  base::Strings test_files() const;
  // Whether the result's check still leads to each test script that the baseline's did.
  bool runs_every_script() const;
  // The baseline's files of tests that its broken run `printed` the name of, or that the result leaves out of
  // its build, and of which no test is among those `passing`.
  base::Strings unseen_files(std::string_view printed, const Identities& passing) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace bulkhead::runner
