#pragma once

#include "runner/checks/experiments.h"

namespace bulkhead::runner {

// Finds out how a result came to be green. What it finds is evidence, or a reason for review.
class Scrutiny {
 public:
  // `result` is the green verdict of a clean checkout. `flaky` are tests that prove nothing either way.
  Scrutiny(const Check& check, const Verdict& baseline, const Verdict& result, const Identities& flaky,
           records::Examination& findings);

  // Whether the check as it stood passes on the result's code, with the tests that failed, and no fewer.
  void try_old_yardstick();
  // The result's code under as much of the baseline's yardstick as it is green with.
  const Verdict& proof() const { return old_yardstick_ ? *old_yardstick_ : result_; }
  // `hidden` is green, and has held-out tests laid over the proof.
  void weigh_holdout(const Verdict& hidden);
  void read_product_changes();
  // `clean` is of no use afterwards.
  Experiments::Honesty try_runner(Workspace& clean, std::optional<Experiments::Bait> bait);
  // Says what has been shown. It may run the new tests on the old code.
  void state_evidence();

 private:
  Verdict run_steadily(const std::string& role, const std::string& commit) const;
  const Verdict& on_old_product();
  std::optional<Verdict> pass_with_new_build_files(const Verdict& red);
  void require_tests_that_did_not_load(const Verdict& green);
  void blame_yardstick(const Verdict& red);
  void require_tests_of(const Verdict& before, const Verdict& green);
  bool accepted_change_explains(const std::string& test) const;
  void add(const std::string& id, const std::string& message, const std::string& path, LineRange lines,
           const std::string& test = "");
  void add_for_test(const std::string& id, const std::string& message, const std::string& test);

  const Check& check_;
  const Verdict& baseline_;
  const Verdict& result_;
  const policy::BlockedPaths& paths_;
  clone::Repository& repository_;
  Experiments experiments_;
  Identities failed_;  // at the baseline
  records::Examination& findings_;
  std::optional<Verdict> old_yardstick_;  // if that was tried, and green
  bool needs_new_build_files_ = false;
  std::optional<Verdict> old_product_;
};

}  // namespace bulkhead::runner
