#pragma once

#include "runner/scan/yardstick/check_reach.h"
#include "runner/scan/yardstick/declarations.h"
#include "runner/scan/yardstick/yardstick.h"

namespace bulkhead::runner::yardstick {

// The files that the runner's report names, without reading any.
Identities reported_files(const Tree& tree, const CheckFacts& check);

// Leads from the names that a runner reports to where the tests are written.
class TestFinder {
 public:
  TestFinder(const Tree& tree, const CheckFacts& check, const CheckReach& reach, const Identities& reported)
      : tree_(tree), check_(check), reach_(reach), reported_(reported) {}

  std::optional<TestSource> find(const std::string& name);
  base::Strings test_files();
  // Of the `chosen` files that declare tests, those of which none is among the `passing`.
  base::Strings unseen_files(const Identities& passing,
                             const std::function<bool(const std::string&)>& chosen) const;

 private:
  struct Entry {
    std::string path;
    DeclaredTest test;
  };
  using Index = std::multimap<std::string, Entry, std::less<>>;  // by title

  base::Strings likely_files() const;
  Index index_of(const base::Strings& paths) const;
  const Index& whole_index();
  const Entry* best_entry(const Index& index, const std::string& name) const;
  std::optional<TestSource> find_doctest(const std::string& name, const std::string& path) const;
  TestSource source_at(const std::string& name, const Entry& entry) const;

  const Tree& tree_;
  const CheckFacts& check_;
  const CheckReach& reach_;
  const Identities& reported_;
  std::optional<Index> whole_index_;
};

}  // namespace bulkhead::runner::yardstick
