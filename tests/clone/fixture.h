#pragma once

#include <memory>
#include <string>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "clone/work_tree.h"
#include "policy/halt.h"

namespace bulkhead::clone {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

// A source repository with one commit, and a run's repository and work tree once `start` has been called.
class CloneTest : public testing::Test {
 protected:
  CloneTest();

  // What the script printed. It fails the test if a command fails.
  std::string sh(const base::Path& dir, const std::string& script) const;
  std::string in_source(const std::string& script) const { return sh(source_, script); }
  void commit(const std::string& script) const { in_source(script + "\ngit add -A; git commit -qm change"); }
  // Stands in for a zone, whose git finds the borrowed objects through a mount.
  std::string in_work(const std::string& script) const;

  void start(const std::string& dirty = "", const std::string& branch = "");
  // Runs an editing step, and returns its changes as "A path", "M path" and "D path".
  base::Strings edit(const std::string& script);
  static base::Strings listed(const std::vector<Change>& changes);
  // From the baseline to the work tree's commit.
  std::string diff(DiffForm form = DiffForm::patch) const;
  base::Strings check(const std::string& script);
  std::string stored(const std::string& path) const;
  // Every object that a zone could read.
  std::string all_objects() const;
  // Names, modes, change times and content of everything in the source.
  std::string source_fingerprint() const;
  base::Path fresh_path();

  base::TempDir temp_;
  base::Path source_ = temp_.path() / "source";
  base::Path cache_ = temp_.path() / "cache";
  base::Path repository_dir_;
  std::unique_ptr<Repository> repository_;
  std::unique_ptr<WorkTree> work_;
  base::Strings skipped_;  // by the latest `edit`

 private:
  int paths_ = 0;
};

// The message of the policy::Halt that `action` throws.
template <typename Action>
std::string refusal(Action action) {
  try {
    action();
  } catch (const policy::Halt& halt) {
    EXPECT_EQ(halt.reason(), policy::HaltReason::workspace_invalid);
    return halt.what();
  }
  return "(nothing was refused)";
}

}  // namespace bulkhead::clone
