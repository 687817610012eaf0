#pragma once

#include "runner/checks/check.h"
#include "runner/scan/yardstick/yardstick.h"

namespace bulkhead::runner {

// Runs of the check on mixtures of the baseline and a result, which tell what names alone can't.
class Experiments {
 public:
  Experiments(const Check& check, const Verdict& baseline, const Verdict& result);

  const Yardstick& yardstick() const { return yardstick_; }
  // The changes to the yardstick that nobody has accepted ahead of time.
  const std::vector<ChangedFile>& contested() const { return contested_; }

  // The result's code, with those changes taken back. Build files stay the result's if `but_build_files`.
  std::string commit_with_old_yardstick(bool but_build_files = false) const;
  // The baseline's code, with all of the result's yardstick.
  std::string commit_with_old_product() const;
  // On a clean checkout.
  Verdict run(const std::string& role, const std::string& commit) const;

  enum class Honesty {
    shown,    // a test that must fail made the check red
    lost,     // it did not, though at the baseline it was run
    unknown,  // no such test could be added, or the check never runs one that is
  };
  struct Trap {
    Honesty honesty = Honesty::unknown;
    std::string path;  // where the test was added
  };
  // A test that must fail, for one of the result's files.
  struct Bait {
    std::string path;
    std::string mark;  // in its name
    Prelude prelude;
    std::optional<Verdict> verdict;  // once the check has run with it

    bool is_named_by(const std::string& test) const;
  };
  std::optional<Bait> choose_bait() const;
  // `clean` is a checkout of the result, which is of no use afterwards. `bait` may have been chosen already.
  Trap set_trap(Workspace& clean, std::optional<Bait> bait) const;

 private:
  clone::Repository& repository() const { return check_.engine().repository(); }
  std::string compose(const std::vector<ChangedFile>& files, Version ChangedFile::* version) const;
  bool baseline_springs(const std::string& path, const std::string& mark) const;

  const Check& check_;
  const Verdict& baseline_;
  const Verdict& result_;
  Yardstick yardstick_;
  std::vector<ChangedFile> contested_;
};

}  // namespace bulkhead::runner
