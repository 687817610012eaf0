#include "runner/checks/feasibility.h"

#include "runner/checks/check.h"
#include "runner/engine/trial.h"

namespace bulkhead::runner {
namespace {

base::Path proof_file(const base::Path& start, const std::string& check_command) {
  return state_dir() / "feasible" / (base::sha256_hex(start.string() + '\0' + check_command) + ".json");
}

// The run's clone must hold nothing but its own history, and the commit may well hold the answer. So it is
// tried in a clone of its own.
base::Json try_known_commit(Engine& engine) {
  const policy::RunSettings& settings = engine.settings();
  const std::string top = load_json(engine.run().summary())["source"];
  if (top.empty()) return base::Json::object();
  std::string ref = settings.feasibility.ref;
  const base::Path remembered = proof_file(base::Path(top) / engine.subdir(), settings.check.command);
  if (ref.empty() && exists(remembered)) ref = load_json(remembered)["commit"];
  if (ref.empty()) return base::Json::object();

  clone::Source source = clone::inspect_source({.start = top, .branch = ref, .dirty = "ignore"});
  source.subdir = engine.subdir();
  base::Json members{{"ref", source.commit}};
  run_trial({.settings = settings, .source = source}, [&](Engine& trial) {
    const Verdict verdict =
        Check(trial, settings.check.command, settings.check.success_status).run(trial.work(), "check");
    members.update({{"green", verdict.green}, {"status", verdict.outcome.status}});
  });
  return members;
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
  const base::Json proof = engine.effect("feasibility", [&] {
    base::Json members = try_known_commit(engine);
    // Thrown here, so that a resumed run looks again.
    if (members.contains("ref") || !wanted.required) return members;
    throw policy::Halt(policy::HaltReason::workspace_invalid,
                       "no commit is known at which the check is green; name one in "
                       "feasibility.known_feasible_ref, or run `bulkhead probe-check --branch` on one");
  });
  if (!proof.contains("ref")) return false;
  if (proof["green"].get<bool>()) {
    engine.extras()["known_feasible_ref"] = proof["ref"];
    return true;
  }
  if (wanted.ref.empty() && !wanted.required) return false;
  throw policy::Halt(policy::HaltReason::infeasible_suspected,
                     "the check exits " + proof["status"].dump() +
                         " even at the commit known to be feasible, " + proof["ref"].get<std::string>() +
                         "; mend the check or its set-up first");
}

}  // namespace bulkhead::runner
