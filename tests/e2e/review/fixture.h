#pragma once

#include "tests/support/end_to_end.h"

namespace bulkhead::test {

// Adds a second user, with a state folder and a key of their own.
class Reviewing : public EndToEnd {
 protected:
  static base::Path dir_of(const base::Json& run) { return run.at("run_dir").get<std::string>(); }

  // The ids of a run's findings, from `report --json` or one of the runs of `audit --json`.
  static base::Strings finding_ids(const base::Json& run) {
    base::Strings ids;
    for (const auto& finding : run.at("findings")) ids.push_back(finding.at("id"));
    return ids;
  }

  // Exports the latest run, saves the operator's public key, and becomes the reviewer.
  void hand_over() {
    const Outcome outcome = bulkhead({"export", "--to", exported});
    ASSERT_EQ(outcome.status, 0) << outcome;
    base::make_private_dirs(signers);
    base::write_file(operator_key, bulkhead({"key"}).out);
    env["BULKHEAD_STATE_DIR"] = temp.path() / "reviewer";
  }

  base::Path exported = temp.path() / "shared" / "exported";
  base::Path signers = temp.path() / "signers";
  base::Path operator_key = signers / "operator.pem";
};

}  // namespace bulkhead::test
