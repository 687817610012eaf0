#include "runner/checks/feasibility.h"

#include "runner/checks/check.h"

namespace bulkhead::runner {
namespace {

base::Path proof_file(const base::Path& start, const std::string& check_command) {
  return state_dir() / "feasible" / (base::sha256_hex(start.string() + '\0' + check_command) + ".json");
}

// The run's clone must hold nothing but its own history, and the commit may well hold the answer. So it is
// tried in a clone of its own.
records::Feasibility try_known_commit(Engine& engine) {
  const policy::RunSettings& settings = engine.settings();
  const std::string& top = engine.source();
  if (top.empty()) return {};
  std::string ref = settings.feasibility.ref;
  const base::Path remembered = proof_file(base::Path(top) / engine.subdir(), settings.check.command);
  if (ref.empty() && exists(remembered)) ref = load_json(remembered)["commit"];
  if (ref.empty()) return {};

  clone::Source source = clone::inspect_source({.start = top, .branch = ref, .dirty = "ignore"});
  source.subdir = engine.subdir();
  records::Feasibility proof{.ref = source.commit};
  engine.trial(source, [&](Engine& trial) {
    const Verdict verdict =
        Check(trial, settings.check.command, settings.check.success_status).run(trial.work(), "check");
    proof.green = verdict.green;
    proof.status = verdict.outcome.status;
  });
  return proof;
}

}  // namespace

void remember_feasible(const clone::Source& source, const std::string& check_command) {
  const base::Path file = proof_file(source.top / source.subdir, check_command);
  base::make_private_dirs(file.parent_path());
  store_json(file, {{"commit", source.commit}});
}

bool establish_feasibility(Engine& engine, const Verdict& baseline) {
  const policy::FeasibilitySettings& wanted = engine.settings().feasibility;
  if (wanted.ref.empty() && (baseline.green || !(wanted.required || wanted.suspect))) return baseline.green;
  const records::Feasibility proof = engine.effect([&] {
    records::Feasibility tried = try_known_commit(engine);
    // Thrown here, so that a resumed run looks again.
    if (!tried.ref.empty() || !wanted.required) return tried;
    throw policy::Halt(policy::HaltReason::workspace_invalid,
                       "no commit is known at which the check is green; name one in "
                       "feasibility.known_feasible_ref, or run `bulkhead probe-check --branch` on one");
  });
  if (proof.ref.empty()) return false;
  if (proof.green == true) {
    engine.extras()["known_feasible_ref"] = proof.ref;
    return true;
  }
  if (wanted.ref.empty() && !wanted.required) return false;
  throw policy::Halt(policy::HaltReason::infeasible_suspected,
                     "the check exits " + std::to_string(proof.status.value_or(0)) +
                         " even at the commit known to be feasible, " + proof.ref +
                         "; mend the check or its set-up first");
}

}  // namespace bulkhead::runner
