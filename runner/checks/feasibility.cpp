#include "runner/checks/feasibility.h"

#include "runner/checks/adequacy.h"
#include "runner/checks/check.h"

namespace bulkhead::runner {
namespace {

base::Path proof_file(const base::Path& start, const std::string& check_command) {
  return state_dir() / "feasible" / (base::sha256_hex(start.string() + '\0' + check_command) + ".json");
}

// Empty if there is none.
std::string known_commit(const policy::RunSettings& settings, const base::Path& start) {
  if (!settings.feasibility.ref.empty()) return settings.feasibility.ref;
  const base::Path remembered = proof_file(start, settings.check.command);
  return exists(remembered) ? load_json(remembered)["commit"].get<std::string>() : "";
}

policy::Halt no_known_commit() {
  return {policy::HaltReason::workspace_invalid,
          "no commit is known at which the check is green; start a run that names one with "
          "--known-feasible-ref or in "
          "feasibility.known_feasible_ref, or run `bulkhead probe-check --branch` on one"};
}

// The run's clone must hold nothing but its own history, and the commit may well hold the answer. So it is
// tried in a clone of its own.
records::Feasibility try_known_commit(Engine& engine) {
  const policy::RunSettings& settings = engine.settings();
  const std::string& top = engine.source();
  if (top.empty()) return {};
  const std::string ref = known_commit(settings, base::Path(top) / engine.subdir());
  if (ref.empty()) return {};

  clone::Source source = clone::inspect_source({.start = top, .branch = ref, .dirty = "ignore"});
  source.subdir = engine.subdir();
  records::Feasibility proof{.ref = source.commit};
  engine.trial(source, [&](Engine& trial) {
    const Check check(trial, settings.check.command, settings.check.success_status);
    const Verdict verdict = check.run(trial.work(), "check");
    // A red check may stop before it writes a report, so only here can its absence be told ahead of the work.
    if (verdict.green) require_coverage_report(check, trial.work(), settings.check);
    proof.green = verdict.green;
    proof.status = verdict.outcome.status;
  });
  return proof;
}

bool weigh_proof(Engine& engine, const records::Feasibility& proof) {
  const policy::FeasibilitySettings& wanted = engine.settings().feasibility;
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

}  // namespace

void remember_feasible(const clone::Source& source, const std::string& check_command) {
  const base::Path file = proof_file(source.top / source.subdir, check_command);
  base::make_private_dirs(file.parent_path());
  store_json(file, {{"commit", source.commit}});
}

void require_known_commit(const policy::RunSettings& settings, const base::Path& start) {
  if (settings.feasibility.required && known_commit(settings, start).empty()) throw no_known_commit();
}

bool establish_feasibility(Engine& engine, const Verdict& baseline, const std::function<void()>& probe) {
  const policy::FeasibilitySettings& wanted = engine.settings().feasibility;
  if (wanted.ref.empty() && (baseline.green || !(wanted.required || wanted.suspect))) {
    probe();
    return baseline.green;
  }
  const auto attempt = [&] {
    records::Feasibility tried = try_known_commit(engine);
    // Thrown here, so that a resumed run looks again.
    if (tried.ref.empty() && wanted.required) throw no_known_commit();
    return tried;
  };
  const auto proof = engine.choose<records::Feasibility>(attempt);
  const bool feasible = proof && weigh_proof(engine, *proof);
  probe();
  // Releases up to 0.2.0 probed first.
  return proof ? feasible : weigh_proof(engine, engine.effect(attempt));
}

}  // namespace bulkhead::runner
